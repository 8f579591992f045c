// Package sandboxtest lets a test binary be the executor inside the sandboxes that it starts.
package sandboxtest

import (
	"log"
	"os"
	"testing"

	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/sandbox/guest"
)

// Main is the body of TestMain.
func Main(m *testing.M) {
	var err error
	switch command := append(os.Args, "")[1]; command {
	case sandbox.ExecutorCommand:
		err = sandbox.Serve(nil)
	case sandbox.HolderCommand:
		err = sandbox.Hold()
	case guest.InitCommand:
		err = guest.Init(os.Args[2])
	case guest.SudoCommand:
		err = guest.Sudo(os.Args[2:])
	case images.UnpackCommand:
		err = images.Unpack(os.Args[2])
	case lfs.FilterCommand:
		err = lfs.Filter(os.Stdin, os.Stdout, os.Args[2:])
	default:
		m.Run()
	}
	if err != nil {
		log.Fatal(err)
	}
}
