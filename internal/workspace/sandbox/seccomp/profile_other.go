//go:build !linux

package seccomp

import "github.com/opencontainers/runtime-spec/specs-go"

// Profile returns nil, because only Linux has seccomp.
func Profile() *specs.LinuxSeccomp { return nil }
