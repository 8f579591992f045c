// Package services runs the containers that a repository's setup file lists under services, such as a database. Each
// workspace has its own, and they start from the data that the setup steps left in them.
package services

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	// firstFreePort is where Docker too starts to choose ports.
	firstFreePort = 32768
	// maxExposedPorts limits the sockets that an image can make the worker open.
	maxExposedPorts = 64
	// The defaults are Docker's.
	defaultInterval, defaultTimeout, defaultRetries = 30 * time.Second, 30 * time.Second, 3
	defaultStopTimeout                              = 10 * time.Second
	maxStopTimeout, maxStartTime                    = time.Minute, 10 * time.Minute
)

// Service is a container to run.
type Service struct {
	repoconfig.Container
	// Files and Config are its image's.
	Files  sandbox.Image
	Config images.Config
	// Problem, if set, is why it cannot start.
	Problem error
}

// withPorts gives a number to each port that may be published anywhere. The same services always get the same numbers,
// because the setup steps may have written them down.
func withPorts(services []Service) []Service {
	services = slices.Clone(services)
	taken := map[int]bool{}
	for _, s := range services {
		for _, port := range s.Ports {
			taken[port.Published] = true
		}
	}
	next := firstFreePort
	for i := range services {
		ports := slices.Clone(services[i].Ports)
		for j := range ports {
			for ; ports[j].Published == 0; next++ {
				if !taken[next] {
					ports[j].Published = next
				}
			}
		}
		services[i].Ports = ports
	}
	return services
}

func (s Service) host() *sandbox.Host {
	host := &sandbox.Host{
		Hostname:  cmp.Or(s.Hostname, s.Name),
		Aliases:   append([]string{s.Name}, s.Aliases...),
		Published: map[int]int{},
	}
	for _, port := range s.Ports {
		host.Published[port.Published] = port.Own
	}
	host.Ports = slices.Compact(slices.Sorted(slices.Values(append(s.listensOn(), s.exposedPorts()...))))
	return host
}

// listensOn returns the TCP ports that the service is expected to listen on.
func (s Service) listensOn() (ports []int) {
	for _, port := range s.Ports {
		ports = append(ports, port.Own)
	}
	if ports != nil {
		return ports
	}
	return s.exposedPorts()
}

func (s Service) exposedPorts() (ports []int) {
	for _, exposed := range slices.Sorted(maps.Keys(s.Config.ExposedPorts)) {
		port, err := strconv.ParseUint(strings.TrimSuffix(exposed, "/tcp"), 10, 16)
		if err == nil && len(ports) < maxExposedPorts {
			ports = append(ports, int(port))
		}
	}
	return ports
}

func (s Service) program() []string {
	entrypoint := s.Config.Entrypoint
	command := s.Config.Cmd
	if s.Entrypoint != nil {
		entrypoint = slices.DeleteFunc([]string{*s.Entrypoint}, func(name string) bool { return name == "" })
		command = nil
	}
	if len(s.Command) > 0 {
		command = s.Command
	}
	return slices.Concat(entrypoint, command)
}

// command runs args with the service's user, directory and environment.
func (s Service) command(args []string) sandbox.Command {
	return sandbox.Command{
		Args: args,
		Dir:  cmp.Or(s.WorkDir, s.Config.WorkingDir, "/"),
		Env:  slices.Concat([]string{"HOSTNAME=" + cmp.Or(s.Hostname, s.Name)}, s.Config.Env, s.Env),
		InService: &sandbox.InService{
			User:       cmp.Or(s.User, s.Config.User),
			Volumes:    slices.Concat(slices.Sorted(maps.Keys(s.Config.Volumes)), s.Volumes),
			StopSignal: s.stopSignal(),
		},
	}
}

func (s Service) stopSignal() syscall.Signal {
	name := strings.ToUpper(cmp.Or(s.StopSignal, s.Config.StopSignal))
	number, _ := strconv.Atoi(name)
	return cmp.Or(syscall.Signal(number), unix.SignalNum("SIG"+strings.TrimPrefix(name, "SIG")), syscall.SIGTERM)
}

func (s Service) stopTimeout() time.Duration {
	return min(cmp.Or(s.StopTimeout, defaultStopTimeout), maxStopTimeout)
}

// healthCheck is a service's options laid over its image's HEALTHCHECK.
type healthCheck struct {
	// args is empty if there is nothing to run.
	args []string
	// timeout is for one check, and patience is how long the service has to pass one.
	timeout, patience time.Duration
}

func (s Service) healthCheck() healthCheck {
	h := s.Health
	if image := s.Config.Healthcheck; image != nil {
		if h.Test == nil {
			h.Test = image.Test
		}
		h.Interval = cmp.Or(h.Interval, image.Interval)
		h.Timeout = cmp.Or(h.Timeout, image.Timeout)
		h.StartPeriod = cmp.Or(h.StartPeriod, image.StartPeriod)
		h.Retries = cmp.Or(h.Retries, image.Retries)
	}
	check := healthCheck{timeout: cmp.Or(h.Timeout, defaultTimeout)}
	tries := time.Duration(cmp.Or(h.Retries, defaultRetries))
	check.patience = min(h.StartPeriod+tries*min(cmp.Or(h.Interval, defaultInterval), maxStartTime), maxStartTime)
	switch {
	case len(h.Test) < 2:
	case h.Test[0] == "CMD":
		check.args = h.Test[1:]
	case h.Test[0] == "CMD-SHELL":
		check.args = []string{"/bin/sh", "-c", h.Test[1]}
	}
	return check
}
