package guest

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// As on a hosted runner, apt asks no questions.
const aptConfig = "APT::Get::Assume-Yes \"true\";\nAcquire::Retries \"3\";\n"

// certificateBundles are where Debian and Alpine, Red Hat, and SUSE keep the authorities that programs trust.
var certificateBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
}

// actAsRunner gives an image what steps expect of a hosted runner. An image that refuses some of it is still of use, so
// errors are dropped.
func actAsRunner(o Options) {
	if exists("/etc/apt") {
		_ = include("/etc/apt/apt.conf.d/90handoff", aptConfig, 0o644)
		// Slim images drop these, and then the packages of Java and PostgreSQL fail to install.
		_ = os.MkdirAll("/usr/share/man/man1", 0o755)
		_ = os.MkdirAll("/usr/share/man/man7", 0o755)
	}
	if !exists("/bin/bash") {
		_ = os.Symlink(ToolboxDir+"/bin/bash", "/bin/bash")
	}
	_ = trust(o.Certificate)
	for _, dir := range installDirs() {
		_ = giveToUser(dir)
	}
}

// trust adds the firewall's authority to the system's, for programs that read no variable, such as apt and wget.
func trust(file string) error {
	certificate, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	for i, bundle := range certificateBundles {
		if i == 0 || exists(bundle) {
			err = errors.Join(err, include(bundle, string(certificate), 0o644))
		}
	}
	// update-ca-certificates rebuilds the bundle from this directory.
	const source = "/usr/local/share/ca-certificates/handoff-firewall.crt"
	return errors.Join(err, rewrite(source, 0o644, func(string) string { return string(certificate) }))
}

// installDirs returns the directories into which steps install without sudo.
func installDirs() []string {
	dirs := []string{"/opt", ToolCacheDir}
	prefixes := []string{"/usr/local"}
	// npm install -g and corepack enable write beside Node.js.
	node, _ := imageProgram("node")
	if strings.HasSuffix(node, "/bin/node") {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(node)))
	}
	for _, prefix := range prefixes {
		for dir := range strings.FieldsSeq("bin lib lib/node_modules share share/man share/man/man1") {
			dirs = append(dirs, filepath.Join(prefix, dir))
		}
	}
	// An image's own tool cache gains further versions of its tools.
	for _, pattern := range []string{"/usr/local/*", ToolCacheDir + "/*"} {
		matches, _ := filepath.Glob(pattern)
		dirs = append(dirs, matches...)
	}
	return append(dirs, "/usr/local")
}

// giveToUser makes a directory if necessary. It leaves alone one that the user has, or that anyone may write to.
func giveToUser(dir string) error {
	var stat unix.Stat_t
	err := unix.Stat(dir, &stat)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil || stat.Uid == UserID || stat.Mode&unix.S_IWOTH != 0 {
		return err
	}
	return os.Chown(dir, UserID, UserID)
}

// linkGNU makes GNUDir lead to the toolbox, if the image's programs lack the options that Handoff's scripts use.
func linkGNU() error {
	// Each of these comes from another of GNU's packages. BusyBox's programs are links to one file.
	for _, name := range []string{"cut", "find", "grep", "sed", "tar"} {
		if program, _ := imageProgram(name); filepath.Base(program) != name {
			return os.Symlink(ToolboxDir+"/bin", GNUDir)
		}
	}
	return nil
}

// sudoCapabilities returns those that Sudo needs, or none if the image has a sudo of its own.
func sudoCapabilities() []uintptr {
	if _, found := imageProgram("sudo"); found {
		return nil
	}
	return []uintptr{unix.CAP_SETUID, unix.CAP_SETGID}
}

// imageProgram returns the path, without links, of a program on the PATH that is not the toolbox's.
func imageProgram(name string) (path string, found bool) {
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil || strings.HasPrefix(path, ToolboxDir) {
		return "", false
	}
	return path, true
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
