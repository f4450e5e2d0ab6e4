package otlp

// These are the two ways to write JSON, which must agree.
var (
	AppendJSON    = appendJSON
	CollectorJSON = collectorJSON
)
