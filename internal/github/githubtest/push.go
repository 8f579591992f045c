package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// pushRequest is what git sends to receive-pack. The stand-in parses and rejects pushes itself, because a git hook
// cannot choose the reason that the client prints.
type pushRequest struct {
	updates  []refUpdate
	sideband bool
	pack     []byte
}

type refUpdate struct{ from, to, ref string }

func (u refUpdate) creates() bool { return strings.Trim(u.from, "0") == "" }

func (u refUpdate) deletes() bool { return strings.Trim(u.to, "0") == "" }

// PushedRefs returns every ref that a push over HTTP has named, whether or not it was accepted.
func (r *Repo) PushedRefs() []string {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	return slices.Clone(r.pushed)
}

// FailPushes makes the next n pushes fail as they do when GitHub cannot store a ref.
func (r *Repo) FailPushes(n int) {
	r.server.mu.Lock()
	defer r.server.unlock()
	r.failingPushes = n
}

// rejection has the short reason that git prints beside the ref, and the lines it prints after "remote:".
type rejection struct{ reason, detail string }

const (
	lengthDigits = 4
	flushPacket  = "0000"
)

// parsePush parses what it can. Git itself reports a malformed request later.
func parsePush(body []byte) pushRequest {
	var push pushRequest
	for len(body) >= lengthDigits {
		length, err := strconv.ParseUint(string(body[:lengthDigits]), 16, 16)
		if err != nil || length < lengthDigits || int(length) > len(body) {
			push.pack = body[lengthDigits:]
			break
		}
		command, capabilities, _ := strings.Cut(string(body[lengthDigits:length]), "\x00")
		push.sideband = push.sideband || strings.Contains(capabilities, "side-band")
		if fields := strings.Fields(command); len(fields) == 3 {
			push.updates = append(push.updates, refUpdate{fields[0], fields[1], fields[2]})
		}
		body = body[length:]
	}
	return push
}

func (push pushRequest) reject(w http.ResponseWriter, why rejection) {
	report := packet("unpack ok\n")
	for _, u := range push.updates {
		report += packet("ng " + u.ref + " " + why.reason + "\n")
	}
	report += flushPacket
	if push.sideband {
		report = packet("\x02"+why.detail) + packet("\x01"+report) + flushPacket
	}
	w.Header().Set("Content-Type", "application/x-git-receive-pack-result")
	fmt.Fprint(w, report)
}

// packet encodes data as one pkt-line of git's protocol.
func packet(data string) string { return fmt.Sprintf("%04x%s", lengthDigits+len(data), data) }

// judgeWorkflows rejects a push that changes a workflow. It is for an App without the workflows permission.
func (push pushRequest) judgeWorkflows(r *Repo) (*rejection, error) {
	for _, u := range push.updates {
		touched, err := r.bare.touchedBy(u, push.pack)
		if err != nil {
			return nil, err
		}
		for _, path := range touched {
			if strings.HasPrefix(path, ".github/workflows/") {
				return &rejection{
					reason: "refusing to allow a GitHub App to create or update workflow `" +
						path + "` without `workflows` permission",
				}, nil
			}
		}
	}
	return nil, nil
}
