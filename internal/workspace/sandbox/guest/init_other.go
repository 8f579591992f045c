//go:build !linux

package guest

import "errors"

// Init fails, because only Linux has containers.
func Init(string) error { return errors.ErrUnsupported }
