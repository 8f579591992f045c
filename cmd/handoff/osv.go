package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/handoff/handoff/internal/dependency/lockfile"
	"github.com/handoff/handoff/internal/dependency/osv"
	"github.com/handoff/handoff/internal/untrusted"
)

func (e *variables) osvURL() string {
	const name = "HANDOFF_OSV_URL"
	address := strings.TrimSuffix(strings.TrimRight(e.text(name), "/"), "/v1")
	parsed, err := url.Parse(address)
	isValid := err == nil && parsed.Host != "" && parsed.RawQuery+parsed.Fragment == "" &&
		(parsed.Scheme == "https" || parsed.Scheme == "http" && untrusted.IsLoopback(parsed.Hostname()))
	e.require(address == "" || isValid, name, "an https:// address, or an http:// address on this machine")
	return address
}

// checkOSV asks about a public package that is known to have advisories.
func (inst *installation) checkOSV(ctx context.Context) finding {
	const name = "osv"
	known := lockfile.Package{Ecosystem: lockfile.NPM, Name: "lodash", Version: "4.17.4"}
	advisories, err := osv.Server{URL: inst.config.OSVURL}.Advisories(ctx, []lockfile.Package{known})
	if err != nil {
		return failedFinding(name, err, "Check HANDOFF_OSV_URL, and that this machine can reach it.")
	}
	if len(advisories) == 0 {
		return warningFinding(name, fmt.Sprintf("the server has no advisory for %s, which has several", known),
			"Check that the server's database is complete.")
	}
	return okFinding(name, "the server answers queries about packages")
}
