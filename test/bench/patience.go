package main

import "kafka_go/test/rig"

// A benchmark keeps every core busy and moves millions of records, so its waits are long.
func init() { rig.AllowLongWaits() }
