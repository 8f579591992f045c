//go:build !linux

package sandbox

// shield has nothing to do where there is no sandbox.
func shield() error { return nil }
