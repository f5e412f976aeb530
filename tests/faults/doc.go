// Package faults puts the gate on trial: it breaks a real image in many ways, and expects each to be refused for the
// right cause. Its tests need that image and boot it many times, so they have the build tag "faults". See make/suites.mk.
package faults
