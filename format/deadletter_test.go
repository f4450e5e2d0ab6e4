package format_test

import (
	"slices"
	"strings"
	"testing"

	"kafka_go/internal/message"
	"kafka_go/test/rig"
)

var originHeaders = []string{
	message.HeaderDeadLetterFormat, message.HeaderDeadLetterTag, message.HeaderDeadLetterHost,
	message.HeaderDeadLetterEventTime,
}

func isOrigin(header string) bool { return slices.Contains(originHeaders, header) }

func TestAPlainDeadLetterHasItsOrigin(t *testing.T) {
	result := formatter(t, keys{"format": "flattened"}).Format("app.web", rig.Chunk(wideRecord(10_000, 5000)))
	var got []string
	for _, name := range originHeaders {
		value, _ := messages(result)[0].Headers.Last(name)
		got = append(got, string(value))
	}
	equal(t, strings.Join(got, " "), "flattened app.web node1 2026-06-09T17:33:22.592Z")
}
