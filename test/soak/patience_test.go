package soak

import "kafka_go/test/rig"

// A soak test builds and drains backlogs of gigabytes, so its waits are long.
func init() { rig.AllowLongWaits() }
