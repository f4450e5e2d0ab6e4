// Package version names this build.
package version

// Version is set by the Makefile.
var Version = "dev"
