//go:build !linux

package secret

// Shield has nothing to do where there is no /proc.
func Shield() error { return nil }
