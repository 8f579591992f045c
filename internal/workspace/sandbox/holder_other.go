//go:build !linux

package sandbox

import "errors"

// Hold fails, because only Linux has containers.
func Hold() error { return errors.ErrUnsupported }
