//go:build !linux

package buffer

import "errors"

// The plugin runs on Linux. These portable calls let the command-line tool build elsewhere.

func (osFiles) volume(string) (volume, error) { return volume{}, errors.ErrUnsupported }

func (f osFile) writeAt(offset int64, parts ...[]byte) error { return f.writeEach(offset, parts, 0) }
func (f osFile) startSync()                                  {}
func (f osFile) syncData() error                             { return f.Sync() }
func (f osFile) allocate(offset, size int64) error           { return f.writeZeros(offset, size) }
func (f osFile) punchHole(int64, int64) error                { return errors.ErrUnsupported }
