package seccomp

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestTheNumbersAreThoseOfEachArchitecture(t *testing.T) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "golang.org/x/sys").Output()
	require.NoError(t, err)
	calls := map[string]numbers{"rename": rename, "renameat": renameat, "renameat2": renameat2}
	for _, r := range rules {
		calls[r.name] = r.numbers
	}
	for i, goarch := range []string{"amd64", "386", "arm64", "arm"} {
		file := filepath.Join(strings.TrimSpace(string(module)), "unix", "zsysnum_linux_"+goarch+".go")
		table, err := os.ReadFile(file)
		require.NoError(t, err)
		for name, ours := range calls {
			expected := fmt.Sprint(none)
			if found := regexp.MustCompile(`SYS_` + strings.ToUpper(name) + ` += (\d+)`).
				FindSubmatch(table); found != nil {
				expected = string(found[1])
			}
			assert.Equal(t, expected, fmt.Sprint(ours[i]), "%s on %s", name, goarch)
		}
	}
}

// This covers the architectures that the machine cannot run. Tests of the workspace try its own in real sandboxes.
func TestTheFilterDecidesAlikeOnEachArchitecture(t *testing.T) {
	filter, err := bpf.NewVM(restrictions())
	require.NoError(t, err)
	errno := func(architecture uint32, number int32, argument uint32) unix.Errno {
		call := make([]byte, 64)
		binary.BigEndian.PutUint32(call, uint32(number)) // The interpreter reads words as a network has them.
		binary.BigEndian.PutUint32(call[4:], architecture)
		binary.BigEndian.PutUint32(call[16:], argument)
		verdict, err := filter.Run(call)
		require.NoError(t, err)
		return unix.Errno(verdict & unix.SECCOMP_RET_DATA)
	}
	for i, architecture := range architectures {
		assert.Zero(t, errno(architecture, renameat[i], 0))
		for _, r := range rules {
			if r.numbers[i] == none {
				continue
			}
			assert.Equal(t, r.errno, errno(architecture, r.numbers[i], r.flag|unix.AF_VSOCK), r.name)
			for _, value := range r.except {
				assert.Zero(t, errno(architecture, r.numbers[i], value), r.name)
			}
			if r.flag != 0 {
				assert.Zero(t, errno(architecture, r.numbers[i], ^r.flag), r.name)
			}
		}
	}
	assert.Equal(t, unix.ENOSYS, errno(unix.AUDIT_ARCH_X86_64, x32Bit|165, 0), "mount, as x32 numbers it")
	assert.Equal(t, unix.ENOSYS, errno(unix.AUDIT_ARCH_RISCV64, 0, 0))
}
