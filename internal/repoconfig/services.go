package repoconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const maxServices = 16

var (
	hostName      = lazyregexp.New(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,62}$`)
	anyExpression = lazyregexp.New(`(?s)\$\{\{.*?\}\}`)
	// portMapping matches [[ADDRESS:][PUBLISHED]:]PORT[/PROTOCOL], in which either port may be a range.
	portMapping = lazyregexp.New(
		`^(?:(?:[\d.]+:|\[[\w:]+\]:)?(?:(\d+)(?:-(\d+))?)?:)?(\d+)(?:-(\d+))?(?:/(tcp|udp))?$`)
)

// Service is an entry of the job's services, as written. Every text but its Name may hold expressions.
type Service struct {
	Name, Image                  string
	Username, Password           string
	Env                          map[string]string
	Ports, Volumes               []string
	Options, Command, Entrypoint string
}

// Port publishes a service's TCP port on localhost. Published is 0 if any free port will do.
type Port struct{ Published, Own int }

func (w *workflowReader) services(job fields) (services []Service) {
	entries := w.fields(job.get("services"), "services")
	if len(entries) > maxServices {
		w.fail(job.line("services"), fmt.Sprintf("there are more than %d services", maxServices), "Remove some.")
		return nil
	}
	published := map[int]string{}
	for _, entry := range entries {
		if !isServiceName(entry.written) {
			w.fail(entry.line, quoted(entry.written)+" cannot be a service's name", fixServiceName)
		}
		service, f := w.service(entry)
		if service.Image == "" {
			w.warn(entry.line, "the service "+quoted(service.Name)+" has no image, so it is not started",
				"Add one, such as image: postgres:17.")
			continue
		}
		for _, port := range w.checkService(service, f).Ports {
			if other := published[port.Published]; other != "" && port.Published != 0 {
				w.fail(cmp.Or(f.line("ports"), entry.line),
					fmt.Sprintf("port %d is already published by the service %s", port.Published, quoted(other)),
					"Change the number before the colon.")
			}
			published[port.Published] = service.Name
		}
		services = append(services, service)
	}
	return services
}

const fixServiceName = "Use up to 63 letters, digits, dashes and underscores, other than localhost and sandbox."

func isServiceName(name string) bool {
	return hostName.MatchString(name) && !strings.EqualFold(name, "localhost") && !strings.EqualFold(name, "sandbox")
}

func (w *workflowReader) service(entry field) (Service, fields) {
	if entry.value != nil && entry.value.ShortTag() == "!!str" {
		return Service{Name: entry.written, Image: strings.TrimSpace(entry.value.Value)}, nil
	}
	f := w.fields(entry.value, "the service "+quoted(entry.written))
	unknown := f.except("image", "credentials", "env", "ports", "volumes", "options", "command", "entrypoint")
	for _, other := range unknown {
		w.warn(other.line, "a service has no key "+quoted(other.key)+", so it is ignored",
			"Use image, credentials, env, ports, volumes, options, command or entrypoint.")
	}
	credentials := w.fields(f.get("credentials"), "credentials")
	return Service{
		Name:       entry.written,
		Image:      strings.TrimSpace(w.text(f, "image")),
		Username:   w.text(credentials, "username"),
		Password:   w.text(credentials, "password"),
		Env:        w.texts(f.get("env"), "env"),
		Ports:      w.list(f.get("ports"), "ports"),
		Volumes:    w.list(f.get("volumes"), "volumes"),
		Options:    w.text(f, "options"),
		Command:    w.text(f, "command"),
		Entrypoint: w.text(f, "entrypoint"),
	}, f
}

// checkService reports what it can without the values of expressions, and returns the parts that need none.
func (w *workflowReader) checkService(s Service, f fields) Container {
	s.Ports = slices.DeleteFunc(slices.Clone(s.Ports), anyExpression.MatchString)
	optionsAreKnown := !anyExpression.MatchString(s.Options)
	// Any text will do for most expressions, and this one is also a valid duration.
	reader, _ := s.read(func(text string) (string, error) { return anyExpression.ReplaceAllString(text, "0"), nil })
	for _, r := range reader.remarks {
		message := "in the service " + quoted(s.Name) + ", " + r.message
		switch {
		case !r.isFatal:
			w.warn(f.line(r.key), message, r.fix)
		case r.key != "options" || optionsAreKnown:
			w.fail(f.line(r.key), message, r.fix)
		}
	}
	return reader.Container
}

// Resolve returns the container that the service describes, given a function that replaces expressions.
func (s Service) Resolve(expand func(string) (string, error)) (Container, error) {
	reader, err := s.read(expand)
	for _, r := range reader.remarks {
		if r.isFatal && err == nil {
			err = fmt.Errorf("%s. %s", r.message, strings.TrimSuffix(r.fix, "."))
		}
	}
	return reader.Container, err
}

func (s Service) read(expand func(string) (string, error)) (_ *containerReader, err error) {
	value := func(text string) string {
		expanded, failure := expand(text)
		if failure != nil {
			err = failure
		}
		return expanded
	}
	r := &containerReader{Container: Container{Name: s.Name, Image: strings.TrimSpace(value(s.Image))}}
	r.key = "ports"
	for _, port := range s.Ports {
		r.publish(value(port))
	}
	r.key = "volumes"
	for _, volume := range s.Volumes {
		r.addVolume(value(volume))
	}
	r.key = "options"
	r.readOptions(r.split(value(s.Options)))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		r.Env = append(r.Env, name+"="+value(s.Env[name]))
	}
	r.key = "command"
	r.Command = r.split(value(s.Command))
	if entrypoint := value(s.Entrypoint); entrypoint != "" {
		r.Entrypoint = &entrypoint
	}
	return r, err
}

func (r *containerReader) publish(text string) {
	const maxRange = 100
	parts := portMapping.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		r.fail(quoted(text)+" is not a port", "Write 5432:5432, with the port on localhost first.")
		return
	}
	published, lastPublished := portRange(parts[1], parts[2])
	own, lastOwn := portRange(parts[3], parts[4])
	count := lastOwn - own + 1
	switch {
	case own < 1 || max(lastOwn, lastPublished) > 65535:
		r.fail(quoted(text)+" is not a port", "Use numbers from 1 to 65535.")
	case count < 1 || count > maxRange || published != 0 && lastPublished-published+1 < count:
		r.fail(quoted(text)+" is not a range of up to 100 ports on each side", "Write 8000-8005:8000-8005.")
	case parts[5] == "udp":
		r.warn("the UDP port "+quoted(text)+" is not published on localhost", "Reach it by the service's name.")
	default:
		for i := range count {
			port := Port{Own: own + i}
			if published != 0 {
				port.Published = published + i
			}
			r.Ports = append(r.Ports, port)
		}
	}
}

// portRange reads missing numbers as 0, and numbers that are too large as the largest.
func portRange(first, last string) (from, to int) {
	from, _ = strconv.Atoi(first)
	to, _ = strconv.Atoi(cmp.Or(last, first))
	return from, to
}

func (r *containerReader) addVolume(text string) {
	source, rest, hasSource := strings.Cut(text, ":")
	target, _, _ := strings.Cut(rest, ":")
	if !hasSource {
		target = source
	}
	if hasSource && !hostName.MatchString(source) {
		r.warn("the volume for "+quoted(target)+
			" is ignored, because a service sees no files of the worker or the repository",
			"Load the data in a step, or build it into the image.")
		return
	}
	r.Volumes = append(r.Volumes, target)
}
