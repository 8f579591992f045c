// Package sandboxtest lets a test binary be the executor inside the sandboxes that it starts.
package sandboxtest

import (
	"log"
	"os"
	"testing"

	"github.com/handoff/handoff/internal/workspace/lfs"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Main is the body of TestMain.
func Main(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == sandbox.ExecutorCommand {
		if err := sandbox.Serve(nil); err != nil {
			log.Fatal(err)
		}
		return
	}
	if len(os.Args) > 2 && os.Args[1] == lfs.FilterCommand {
		if err := lfs.Filter(os.Stdin, os.Stdout, os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}
