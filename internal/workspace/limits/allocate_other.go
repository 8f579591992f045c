//go:build !linux

package limits

import "errors"

func allocate(string, int64) error { return errors.ErrUnsupported }
