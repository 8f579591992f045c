package repoconfig

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Container is a service after its ${{ }} expressions have been evaluated. An empty field takes the image's value.
type Container struct {
	Name, Image string
	Hostname    string
	Aliases     []string
	// Env has NAME=value entries, of which the last for a name counts.
	Env     []string
	Ports   []Port
	Volumes []string
	// Entrypoint replaces both the image's entry point and its command. It may point to "", for none.
	Entrypoint                *string
	Command                   []string
	User, WorkDir, StopSignal string
	StopTimeout               time.Duration
	Health                    Health
}

// Health says how to tell that a service is ready.
type Health struct {
	// Test has the form of Docker's HEALTHCHECK: ["CMD", program, args...], ["CMD-SHELL", script] or ["NONE"].
	Test                           []string
	Interval, Timeout, StartPeriod time.Duration
	Retries                        int
}

// containerReader fills a Container, and remarks on what it cannot use.
type containerReader struct {
	Container
	// key is the one that is being read.
	key     string
	remarks []remark
}

type remark struct {
	key, message, fix string
	isFatal           bool
}

func (r *containerReader) fail(message, fix string) {
	r.remarks = append(r.remarks, remark{r.key, message, fix, true})
}

func (r *containerReader) warn(message, fix string) {
	r.remarks = append(r.remarks, remark{r.key, message, fix, false})
}

// These are options of docker create.
var (
	shortOptions = map[string]string{
		"-e": "--env", "-h": "--hostname", "-l": "--label", "-m": "--memory", "-p": "--publish", "-u": "--user",
		"-v": "--volume", "-w": "--workdir",
	}
	switchOptions = strings.Fields(`-d -i -it -t -P --detach --init --interactive --no-healthcheck --oom-kill-disable
		--privileged --publish-all --read-only --rm --tty`)
	// needlessOptions ask for what a service gets anyway, or for what nothing here can observe.
	needlessOptions = strings.Fields(`-d -i -it -t --detach --expose --health-start-interval --init --interactive
		--label --log-driver --log-opt --platform --pull --restart --rm --shm-size --tty`)
)

// split cuts text into arguments. As on GitHub's runner no shell reads it, so $NAME is left for the container.
func (r *containerReader) split(text string) (words []string) {
	var word strings.Builder
	var quote, previous rune
	inWord := false
	for _, c := range text + " " {
		switch {
		case c == '"' && previous == '\\' && quote != '\'':
			unescaped := strings.TrimSuffix(word.String(), `\`)
			word.Reset()
			word.WriteString(unescaped + `"`)
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\'' && (!inWord || previous == '=')):
			quote = c
			inWord = true
		case quote != 0 || !unicode.IsSpace(c):
			word.WriteRune(c)
			inWord = true
		case inWord:
			words = append(words, word.String())
			word.Reset()
			inWord = false
		}
		previous = c
	}
	if quote != 0 {
		r.fail("a quote is not closed", "Close it.")
		return nil
	}
	return words
}

func (r *containerReader) readOptions(words []string) {
	for len(words) > 0 {
		name, value, hasValue := strings.Cut(words[0], "=")
		words = words[1:]
		if !strings.HasPrefix(name, "-") {
			r.fail(quoted(name)+" is not an option", "Put a value that has spaces in straight double quotes.")
			return
		}
		if !hasValue && !slices.Contains(switchOptions, name) {
			if len(words) == 0 {
				r.fail("the option "+quoted(name)+" has no value", "Give it one.")
				return
			}
			value = words[0]
			words = words[1:]
		}
		if long := shortOptions[name]; long != "" {
			name = long
		}
		r.setOption(name, value)
	}
}

func (r *containerReader) setOption(name, value string) {
	switch name {
	case "--health-cmd":
		r.Health.Test = []string{"CMD-SHELL", value}
	case "--no-healthcheck":
		r.Health.Test = []string{"NONE"}
	case "--health-interval":
		r.Health.Interval = r.duration(name, value)
	case "--health-timeout":
		r.Health.Timeout = r.duration(name, value)
	case "--health-start-period":
		r.Health.StartPeriod = r.duration(name, value)
	case "--health-retries":
		r.Health.Retries = r.count(name, value)
	case "--stop-timeout":
		r.StopTimeout = time.Duration(r.count(name, value)) * time.Second
	case "--stop-signal":
		r.StopSignal = value
	case "--env":
		if strings.Contains(value, "=") { // A name alone would copy a variable of the worker's.
			r.Env = append(r.Env, value)
		}
	case "--user":
		r.User = value
	case "--workdir":
		r.WorkDir = value
	case "--entrypoint":
		r.Entrypoint = &value
	case "--hostname":
		r.Hostname = r.name(value)
	case "--name", "--network-alias":
		r.Aliases = append(r.Aliases, r.name(value))
	case "--publish":
		r.publish(value)
	case "--volume":
		r.addVolume(value)
	case "--tmpfs": // It stays on disk, so that it is part of the snapshot.
		dir, _, _ := strings.Cut(value, ":")
		r.Volumes = append(r.Volumes, dir)
	case "--cpus", "--memory", "--memory-swap", "--pids-limit":
		r.warn("the option "+name+" is ignored, because services share their task's limits",
			"Change the limits in the repository's environment settings.")
	default:
		if !slices.Contains(needlessOptions, name) {
			r.warn("the option "+quoted(name)+" is ignored", "Remove it, unless it is for runs on GitHub Actions.")
		}
	}
}

func (r *containerReader) duration(option, value string) time.Duration {
	duration, err := time.ParseDuration(value)
	if err != nil || duration < 0 {
		r.fail(option+" is not a duration", "Write it with a unit, as in 10s.")
	}
	return duration
}

func (r *containerReader) count(option, value string) int {
	count, err := strconv.Atoi(value)
	if err != nil || count < 0 || count > math.MaxInt16 {
		r.fail(option+" is not a count", "Write a whole number, such as 5.")
	}
	return count
}

func (r *containerReader) name(value string) string {
	if !isServiceName(value) {
		r.fail(quoted(value)+" cannot be a service's name", fixServiceName)
	}
	return value
}
