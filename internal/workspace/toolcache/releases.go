package toolcache

import (
	"runtime"
	"strings"
)

// Release is a tool as its makers publish it, in a tar.gz archive.
type Release struct {
	Tool, Version string
	// Program is the path of the tool's main program in its entry.
	Program string

	address string
	// isFlat means that the archive has no leading folder.
	isFlat bool
}

// The releases that a worker downloads when setup steps need them.
var (
	Node20 = node("20.19.5")
	Node24 = node("24.11.1")
	Go     = Release{
		Tool: "go", Version: "1.25.4", Program: "bin/go",
		address: "https://go.dev/dl/go{version}.linux-{goarch}.tar.gz",
	}
	GitHubCLI = Release{
		Tool: "gh", Version: "2.83.0", Program: "bin/gh",
		address: "https://github.com/cli/cli/releases/download/v{version}/gh_{version}_linux_{goarch}.tar.gz",
	}
	Maven = Release{
		Tool: "maven", Version: "3.9.11", Program: "bin/mvn",
		address: "https://repo.maven.apache.org/maven2/org/apache/maven/apache-maven/{version}/" +
			"apache-maven-{version}-bin.tar.gz",
	}
	PowerShell = Release{
		Tool: "pwsh", Version: "7.4.13", Program: "pwsh", isFlat: true,
		address: "https://github.com/PowerShell/PowerShell/releases/download/v{version}/" +
			"powershell-{version}-linux-{arch}.tar.gz",
	}
)

func node(version string) Release {
	return Release{
		Tool: "node", Version: version, Program: "bin/node",
		address: "https://nodejs.org/dist/v{version}/node-v{version}-linux-{arch}.tar.gz",
	}
}

// URL is the address of the archive for this machine.
func (r Release) URL() string {
	return strings.NewReplacer("{version}", r.Version, "{arch}", Arch, "{goarch}", runtime.GOARCH).Replace(r.address)
}
