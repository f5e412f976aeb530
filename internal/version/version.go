// Package version holds the version that all three programs report.
package version

// Version is the release that this source tree is, or leads to. GNUmakefile reads it from here.
const Version = "0.1.0"
