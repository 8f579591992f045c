//go:build !linux

package reads

import "errors"

// Watch needs inotify.
func Watch(string) (stop func() Set, _ error) { return nil, errors.ErrUnsupported }
