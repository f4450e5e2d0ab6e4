// Package version names this release.
package version

// Version is stated here alone. The Makefile reads this line to name the archives and packages.
const Version = "1.0.0"
