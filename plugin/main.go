// Command plugin is the kafka_go output for Fluent Bit, built with -buildmode=c-shared.
//
// It is a thin shell: it takes Fluent Bit's calls from package host, and gives each [OUTPUT] a pipeline of its own.
package main

import (
	"slices"

	"kafka_go/internal/settings"
	"kafka_go/internal/version"
	"kafka_go/plugin/host"
)

func init() { host.Serve(plugin{}) }

// A shared library needs a main function, and never runs it.
func main() {}

// plugin implements host.Plugin, which says when each method is called.
type plugin struct{}

func (plugin) Describe() host.Description {
	summary := "Apache Kafka (kafka_go " + version.Version + ")"
	description := host.Description{Name: settings.PluginName, Summary: summary}
	lists := settings.ListKeys()
	for _, key := range settings.Keys() {
		description.Keys = append(description.Keys,
			host.Key{Name: key.Name, Doc: key.Doc, Repeats: slices.Contains(lists, key.Name)})
	}
	return description
}

func (plugin) Register(definition host.Definition) {
	reloads.register(definition)
	for _, o := range running.all() { // There are some only during a reload.
		o.keepReloadFromHanging()
	}
}

func (plugin) Unregister(definition host.Definition) { reloads.unregister(definition) }

func (plugin) Init(instance *host.Instance, get func(key string) string) (context host.Context, ok bool) {
	reloads.outputStarting()
	o := newOutput(instance, len(running.all()))
	defer o.log.Recover(nil)
	if !o.start(get) {
		return 0, false
	}
	context = running.add(o)
	cores := adjustCores()
	o.log.Debugf("cores in use by all %s outputs: %d", settings.PluginName, cores)
	return context, true
}

func (plugin) PreRun() {
	reloads.allOutputsStarted()
	for _, o := range running.all() {
		o.instance.StartWorkers()
	}
}

func (plugin) Flush(context host.Context, group []host.Flush) {
	if o := running.find(context); o != nil {
		o.flush(group)
	}
}

func (plugin) SafeTooLate(context host.Context, call host.Flush) {
	if o := running.find(context); o != nil {
		o.rememberSafe(call)
	}
}

func (plugin) Exit(context host.Context) {
	o := running.find(context)
	if o == nil {
		return
	}
	defer o.instance.Close()
	defer o.log.Recover(nil)
	o.abandonFlushes()
	running.remove(o)
	o.stopReporting()
	reloading := reloads.isReloading()
	o.log.Debugf("stopping: reloading=%t", reloading)
	if reloading {
		o.pipeline.Suspend()
		reloads.outputSuspended(o.pipeline, o.recordsInMemory(), o.log)
	} else {
		o.pipeline.Close()
	}
	if len(running.all()) == 0 {
		o.releaseMemory()
	}
}
