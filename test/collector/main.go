// Command collector runs the OpenTelemetry Collector's Kafka receiver, and prints each request that it passes on as a
// line: the signal, a space, and the request in OTLP's JSON. But for its flags, every setting has its default.
//
// It is a module of its own, so that the receiver's many requirements are not the plugin's. TestCollector in test/e2e
// runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os/signal"
	"strings"
	"syscall"

	"github.com/open-telemetry/opentelemetry-collector-contrib/receiver/kafkareceiver"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"
)

func main() {
	brokers := flag.String("brokers", "", "the brokers, separated by commas")
	encoding := flag.String("encoding", "", "the encoding of all three signals (default the receiver's)")
	flag.Parse()
	if *brokers == "" {
		log.Fatal("-brokers is required")
	}

	factory := kafkareceiver.NewFactory()
	config, _ := factory.CreateDefaultConfig().(*kafkareceiver.Config)
	config.ClientConfig.Brokers = strings.Split(*brokers, ",")
	if *encoding != "" {
		config.Logs.Encoding, config.Metrics.Encoding, config.Traces.Encoding = *encoding, *encoding, *encoding
	}
	settings := receivertest.NewNopSettings(factory.Type())
	settings.Logger = must(zap.NewProduction()) // It reports each message that does not decode.

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	logs := must(consumer.NewLogs(printer("logs", new(plog.JSONMarshaler).MarshalLogs)))
	metrics := must(consumer.NewMetrics(printer("metrics", new(pmetric.JSONMarshaler).MarshalMetrics)))
	spans := must(consumer.NewTraces(printer("spans", new(ptrace.JSONMarshaler).MarshalTraces)))
	receivers := []component.Component{
		must(factory.CreateLogs(ctx, settings, config, logs)),
		must(factory.CreateMetrics(ctx, settings, config, metrics)),
		must(factory.CreateTraces(ctx, settings, config, spans)),
	}
	for _, receiver := range receivers {
		check(receiver.Start(context.Background(), componenttest.NewNopHost()))
	}
	<-ctx.Done()
	for _, receiver := range receivers {
		check(receiver.Shutdown(context.Background()))
	}
}

func printer[Request plog.Logs | pmetric.Metrics | ptrace.Traces](
	signalName string, toJSON func(Request) ([]byte, error),
) func(context.Context, Request) error {
	return func(_ context.Context, request Request) error {
		_, err := fmt.Printf("%s %s\n", signalName, must(toJSON(request)))
		return err
	}
}

func must[V any](value V, err error) V {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
