package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"syscall"
)

// programFor returns the path of this program. If it was installed for its owner or group alone, a sandbox whose user
// is not the worker's gets a copy.
func (l *Launcher) programFor(spec Spec) (string, error) {
	program, err := os.Executable()
	isWorkersUser := spec.System == nil && (l.Mode == None || !usesNobody())
	if err != nil || isWorkersUser {
		return program, err
	}
	const forOthers = syscall.S_IROTH | syscall.S_IXOTH
	info, err := os.Stat(program)
	if err != nil || info.Mode()&forOthers == forOthers {
		return program, err
	}
	l.toolboxMu.Lock()
	defer l.toolboxMu.Unlock()
	dir := cmp.Or(l.Dir, spec.Scratch)
	copied := filepath.Join(dir, "program")
	if isProgram(copied) {
		return copied, nil
	}
	if err := toolboxDir(dir).copy("program.new", program); err != nil {
		_ = os.Remove(copied + ".new")
		return "", err
	}
	return copied, os.Rename(copied+".new", copied)
}
