//go:build !linux

package userns

import (
	"errors"
	"os/exec"
)

func startUnmapped(*exec.Cmd) error { return errors.New("only Linux has user namespaces") }
