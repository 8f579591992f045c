package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// These lists name what a sandbox sees of the host. Anything else does not exist inside: it sees ~/.cargo/bin, for
// example, but not ~/.cargo/credentials.toml.
var (
	systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}
	systemEtc  = []string{
		"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "os-release", "mime.types",
		"protocols", "services", "ssl/certs", "ssl/openssl.cnf", "fonts", "java-*", "python3*", "php",
		"maven/m2.conf", "maven/logging", "chromium.d", "R",
	}
	// Package managers keep registry tokens in these.
	systemSecrets = []string{"/usr/etc", "/usr/local/etc/npmrc", "/usr/pip.conf", "/usr/local/pip.conf"}

	programDirs = []string{"bin", "sbin", "shims"}
	// toolchainParts are mounted if they are beside a program directory. They are libraries, a version manager's
	// installations, and parts of a JDK or of Maven.
	toolchainParts = []string{
		"lib", "lib64", "libexec", "include", "pyvenv.cfg", "versions", "version", "installs", "plugins", "*env.d",
		"jmods", "release", "boot", "conf/security", "conf/logging",
	}
	goRootParts      = []string{"go.env", "VERSION", "api", "pkg", "src"}
	toolchainSecrets = []string{
		"versions/*/etc",
		"versions/*/pip.conf",
		"installs/*/*/etc",
		"lib/node_modules/npm/npmrc",
	}
	// cloudCredentialVariables name files that the worker signs in to a model's cloud with. They may be under /usr.
	cloudCredentialVariables = []string{
		"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "AZURE_CLIENT_CERTIFICATE_PATH",
		"AZURE_FEDERATED_TOKEN_FILE", "AZURE_CONFIG_DIR",
	}
)

// maxLoosePrograms limits how many programs are mounted singly from a PATH entry that is not in programDirs.
const maxLoosePrograms = 50

// hostView is the read-only part of every sandbox.
type hostView struct {
	args []string
	env  []string
	path string
	// rehashers are the programs with which pyenv and its kin rewrite their shims after each installation. They would
	// fail on the read-only shims, and fail the installation too, so a sandbox gets programs that do nothing.
	rehashers []string
}

// hostScan collects the host paths that a sandbox needs. shown paths are mounted read-only. masked paths may hold
// secrets, so they are covered with an empty file or directory.
type hostScan struct {
	getenv          func(string) string
	home            string
	shown, masked   []string
	links           map[string]string
	env             []string
	rehashers       []string
	visitedPrograms map[string]bool
}

// scanHost finds the system's files and the toolchains on the worker's PATH.
func scanHost(getenv func(string) string, hidden []string) *hostView {
	s := &hostScan{
		getenv:          getenv,
		home:            resolved(getenv("HOME")),
		links:           map[string]string{},
		visitedPrograms: map[string]bool{},
	}
	for _, dir := range systemDirs {
		if target, err := os.Readlink(dir); err == nil {
			s.links[dir] = target
		} else {
			s.shown = append(s.shown, matches("/", dir)...)
		}
	}
	s.shown = append(s.shown, matches("/etc", systemEtc...)...)
	s.masked = matches("/", systemSecrets...)
	for _, dir := range hidden {
		s.masked = append(s.masked, resolved(dir))
	}
	for _, name := range cloudCredentialVariables {
		if path, err := filepath.Abs(getenv(name)); err == nil && getenv(name) != "" {
			s.masked = append(s.masked, resolved(path))
		}
	}

	var path []string
	for _, dir := range append(filepath.SplitList(getenv("PATH")), "/usr/local/bin", "/usr/bin", "/bin") {
		dir = resolved(dir)
		if dir != "" && !slices.Contains(path, dir) {
			path = append(path, dir)
			s.addPrograms(dir)
		}
	}
	s.rehashers = slices.DeleteFunc(s.rehashers, s.isMasked)
	joined := strings.Join(path, ":")
	return &hostView{args: s.args(), env: s.env, path: joined, rehashers: s.rehashers}
}

// addPrograms adds a directory of programs, and the toolchain that it belongs to.
func (s *hostScan) addPrograms(dir string) {
	if s.visitedPrograms[dir] || dir == "/usr/bin" || dir == "/usr/sbin" {
		return
	}
	s.visitedPrograms[dir] = true
	system := isSystem(dir)
	whole := slices.Contains(programDirs, filepath.Base(dir))
	if whole && !system {
		s.shown = append(s.shown, dir)
		s.addToolchain(filepath.Dir(dir))
	}
	entries, _ := os.ReadDir(dir)
	loose := 0
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch program := isProgram(path); {
		case !program && whole && !system && !isToolchainFile(entry):
			s.masked = append(s.masked, path)
		case program && entry.Type() == fs.ModeSymlink:
			s.addLinkTarget(path, whole || system)
		case program && !whole && loose < maxLoosePrograms:
			s.shown = append(s.shown, path)
			loose++
		}
		if entry.Name() == "rustup" {
			rustup := cmp.Or(s.getenv("RUSTUP_HOME"), filepath.Join(s.home, ".rustup"))
			s.shown = append(s.shown, matches(rustup, "toolchains", "settings.toml", "update-hashes")...)
			s.env = append(s.env, "RUSTUP_HOME="+rustup)
		}
	}
}

func (s *hostScan) addLinkTarget(link string, linkIsShown bool) {
	target := resolved(link)
	if !linkIsShown {
		s.links[link] = target
	}
	switch dir := filepath.Dir(target); {
	case isSystem(dir):
	case slices.Contains(programDirs, filepath.Base(dir)):
		s.addPrograms(dir)
	default:
		s.shown = append(s.shown, target)
	}
}

func (s *hostScan) addToolchain(root string) {
	if root == s.home || root == "/" {
		return
	}
	s.shown = append(s.shown, matches(root, toolchainParts...)...)
	s.masked = append(s.masked, matches(root, toolchainSecrets...)...)
	for _, program := range matches(root, "libexec/*env-rehash") {
		if resolved(program) == program { // Bubblewrap cannot mount over a link.
			s.rehashers = append(s.rehashers, program)
		}
	}
	// Add "src" and "pkg" only for a GOROOT. In a GOPATH they hold other projects' code.
	if len(matches(root, "src/runtime")) > 0 {
		s.shown = append(s.shown, matches(root, goRootParts...)...)
	}
}

func (s *hostScan) isMasked(path string) bool {
	return slices.ContainsFunc(s.masked, func(dir string) bool { return within(path, dir) })
}

// args returns the bubblewrap arguments for what the scan found.
func (s *hostScan) args() (args []string) {
	var bound []string
	isBound := func(path string) bool {
		return slices.ContainsFunc(bound, func(dir string) bool { return within(path, dir) })
	}
	slices.Sort(s.shown) // Parents first.
	for _, path := range s.shown {
		if !isBound(path) && !s.isMasked(path) {
			bound = append(bound, path)
			args = append(args, placeArgs("--ro-bind-try", path, path)...)
		}
	}
	for link, target := range s.links {
		if !isBound(link) {
			args = append(args, placeArgs("--symlink", target, link)...)
		}
	}
	for _, path := range s.masked {
		switch info, err := os.Lstat(path); {
		case err != nil || !isBound(path) || info.Mode().Type() == fs.ModeSymlink:
		case info.IsDir():
			args = append(args, "--tmpfs", path, "--remount-ro", path)
		default:
			args = append(args, "--ro-bind", os.DevNull, path)
		}
	}
	return args
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 &&
		!strings.HasPrefix(filepath.Base(path), ".")
}

// isToolchainFile reports whether a program directory needs an entry that is not a program.
func isToolchainFile(entry fs.DirEntry) bool {
	name := entry.Name()
	return name == "m2.conf" || name == "cache" && entry.IsDir() ||
		slices.Contains([]string{".jar", ".so"}, filepath.Ext(name))
}

func isSystem(path string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return within(path, dir) })
}

func within(path, dir string) bool {
	return dir != "" && (path == dir || strings.HasPrefix(path, dir+"/"))
}

// resolved returns an absolute path without links, or "" for a path that is relative or missing.
func resolved(path string) string {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return ""
	}
	return target
}

func matches(root string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(root), strings.TrimPrefix(pattern, "/"))
		for _, name := range names {
			paths = append(paths, filepath.Join(root, name))
		}
	}
	return paths
}
