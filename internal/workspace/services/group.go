package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// maxRestarts is how often a service that keeps ending is started again.
const maxRestarts = 3

// Group is one workspace's services. It is safe for concurrent use. The zero Group has none, and does nothing.
type Group struct {
	launcher *sandbox.Launcher
	// spec has what the services' sandboxes have in common.
	spec    sandbox.Spec
	machine *sandbox.Machine
	lan     *sandbox.LAN
	dir     string

	mu         sync.Mutex
	containers []*container
	// saved is the directory of the data that the services start from, or is empty.
	saved string
	news  []Failure
}

// Options describe a Group.
type Options struct {
	Services []Service
	Launcher *sandbox.Launcher
	// Dir is a new directory for the group's files, which its caller removes after Close.
	Dir string
	// Saved is where another group's MoveSaved put the data of the same services. It may be empty.
	Saved string
	// Share puts the services within the limits of their task. It may be nil.
	Share *limits.Share
}

// Failure is why a service is not running.
type Failure struct {
	Service string
	// Message has whole sentences. Log is the end of the service's output. Either may hold a secret.
	Message, Log string
}

func (f Failure) String() string {
	if f.Log == "" {
		return f.Message
	}
	return f.Message + " Its log ends:\n" + f.Log
}

// New returns a group whose services are stopped.
func New(o Options) (_ *Group, err error) {
	g := &Group{launcher: o.Launcher, dir: o.Dir, saved: o.Saved}
	if len(o.Services) == 0 {
		return g, nil
	}
	var hosts []*sandbox.Host
	for _, service := range withPorts(o.Services) {
		c := &container{Service: service, group: g, host: service.host()}
		g.containers = append(g.containers, c)
		hosts = append(hosts, c.host)
	}
	g.lan = sandbox.NewLAN(hosts)
	g.spec = sandbox.Spec{AsRoot: true, LAN: g.lan, Share: o.Share}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return &Group{}, err
	}
	// The workspace's own sandboxes may be bubblewrap's, which have no machine.
	g.machine, err = sandbox.StartMachine(o.Dir)
	if err != nil {
		return &Group{}, fmt.Errorf("starting the services' machine: %w", err)
	}
	return g, nil
}

// LAN is the network on which a sandbox reaches the services. It is nil if there are none.
func (g *Group) LAN() *sandbox.LAN { return g.lan }

// Start starts the stopped services in the background.
func (g *Group) Start() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.containers {
		if c.run == nil {
			c.restarts = 0
			c.start()
		}
	}
}

// Wait returns when each started service is ready or has failed. It first starts again any that has ended by itself.
func (g *Group) Wait(ctx context.Context) error {
	for _, r := range g.review(true) {
		select {
		case <-r.settled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// News returns the failures that it has not returned before.
func (g *Group) News() []Failure {
	g.review(false)
	g.mu.Lock()
	defer g.mu.Unlock()
	news := g.news
	g.news = nil
	return news
}

// review notes the services that have failed or ended, and returns the runs of all that are not stopped.
func (g *Group) review(restart bool) (runs []*run) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.containers {
		if c.run == nil {
			continue
		}
		r := c.run
		isAtLimit := r.share.Ending().Limit != ""
		if isAtLimit { // Its container may not be gone yet, and the next command must not find it half dead.
			r.stop(errDiscarded)
			<-r.ended
		}
		// A container with no port may have one job to do, and then end.
		hasCrashed := isClosed(r.ended) && (r.wasReset || r.failure == nil && (isAtLimit || len(c.listensOn()) > 0))
		switch {
		case hasCrashed && c.restarts == maxRestarts:
			g.report(c, "has stopped", r.exit, r.dataNotice()+" It has stopped too often to be started again.")
		case hasCrashed:
			g.report(c, "has stopped", r.exit,
				cmp.Or(r.dataNotice(), " It keeps its data.")+" It starts again before the next command.")
			if restart {
				c.restarts++
				c.start()
			}
		case isClosed(r.settled) && r.failure != nil:
			g.report(c, "did not start", r.failure, "")
		}
		runs = append(runs, c.run)
	}
	return runs
}

func (g *Group) report(c *container, what string, cause error, next string) {
	if c.isReported {
		return
	}
	c.isReported = true
	why := strings.TrimSuffix(fault.Explain(cause), ".")
	message := fmt.Sprintf("The service %s %s: %s.%s", c.Name, what, why, next)
	g.news = append(g.news, Failure{Service: c.Name, Message: message, Log: c.run.log.String()})
}

// Stop stops the services cleanly. They keep their data.
func (g *Group) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.end(context.Canceled)
}

func (g *Group) end(cause error) {
	g.news = nil
	for _, c := range g.containers {
		if c.run != nil {
			c.run.stop(cause)
		}
	}
	for _, c := range g.containers {
		if c.run != nil {
			<-c.run.ended
			if c.run.wasReset && !errors.Is(cause, errDiscarded) { // Whoever resumes expects the data.
				g.report(c, "has stopped", c.run.exit, c.run.dataNotice())
			}
			c.run = nil
		}
	}
}

// Close kills the services.
func (g *Group) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.end(errDiscarded)
	if g.machine != nil {
		g.machine.Close()
	}
}

// Describe says what each service is and how to reach it, in a form such as "db (postgres:17) at db:5432".
func (g *Group) Describe() (descriptions []string) {
	for _, c := range g.containers {
		var addresses []string
		for _, port := range c.Ports {
			addresses = append(addresses, fmt.Sprint("localhost:", port.Published))
		}
		for _, port := range c.listensOn() {
			addresses = append(addresses, fmt.Sprint(c.Name, ":", port))
		}
		where := cmp.Or(strings.Join(addresses, " and "), "the host "+c.Name)
		descriptions = append(descriptions, fmt.Sprintf("%s (%s) at %s", c.Name, c.Image, where))
	}
	return descriptions
}

// Context returns the value of job.services in expressions.
func (g *Group) Context() map[string]any {
	all := map[string]any{}
	for _, c := range g.containers {
		ports := map[string]any{}
		for _, port := range c.Ports {
			ports[strconv.Itoa(port.Own)] = strconv.Itoa(port.Published)
		}
		all[c.Name] = map[string]any{"id": c.Name, "network": "services", "ports": ports}
	}
	return all
}
