//go:build !linux

package secret

// Shield does nothing on systems without /proc.
func Shield() error { return nil }
