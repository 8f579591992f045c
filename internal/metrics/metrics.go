// Package metrics counts what one process does, for Prometheus. Every label value comes from a short fixed list, so the
// number of series is bounded and no series names a repository, person or task.
package metrics

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	// Prometheus's own client takes milliseconds to initialize, which would slow `handoff run` and every sandbox.
	vm "github.com/VictoriaMetrics/metrics"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
)

// ContentType is the media type of Write's output.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Bounds of the histograms, in seconds.
var (
	quick = []float64{.005, .025, .1, .25, 1, 2.5, 10}
	slow  = []float64{.1, 1, 5, 15, 60, 300, 1800}
)

// series returns a series' full name. labels alternate between names and values.
func series(name string, labels ...string) string {
	if len(labels) == 0 {
		return "handoff_" + name
	}
	var pairs []string
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+"="+strconv.Quote(labels[i+1]))
	}
	return "handoff_" + name + "{" + strings.Join(pairs, ",") + "}"
}

func counter(name string, labels ...string) *vm.Counter {
	return vm.GetOrCreateCounter(series(name, labels...))
}

func timeSince(began time.Time, bounds []float64, name string, labels ...string) {
	vm.GetOrCreatePrometheusHistogramExt(series(name, labels...), bounds).UpdateDuration(began)
}

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	}
	return string(fault.Of(err).Kind)
}

// Request counts an HTTP response. route is the route's pattern, never the requested path.
func Request(route string, status int) {
	counter("http_requests_total", "route", route, "status", strconv.Itoa(status)).Inc()
}

// RequestTime records how long a request took. It is not for streams.
func RequestTime(route string, began time.Time) {
	timeSince(began, quick, "http_request_seconds", "route", route)
}

// Streams adds change to the number of open live streams.
func Streams(change int) { vm.GetOrCreateGauge(series("streams"), nil).Add(float64(change)) }

// Sessions records how many sessions a worker is running, and how many it may run.
func Sessions(running, capacity int) {
	vm.GetOrCreateGauge(series("sessions_running"), nil).Set(float64(running))
	vm.GetOrCreateGauge(series("sessions_capacity"), nil).Set(float64(capacity))
}

// Job records one run of a job.
func Job(kind string, began time.Time) { timeSince(began, slow, "job_seconds", "kind", kind) }

// TaskMoved counts a task that entered a phase.
func TaskMoved(phase string) { counter("task_moves_total", "phase", phase).Inc() }

// Stored counts the turns and tokens among a task's new events.
func Stored(events []event.Event) {
	for _, e := range events {
		event.On(e, func(event.TurnEnd) { counter("turns_total").Inc() })
		event.On(e, func(used event.Usage) { counter("model_tokens_total").AddInt64(max(used.Total(), 0)) })
	}
}

// Fault counts a session that ended on an error.
func Fault(kind fault.Kind) { counter("session_faults_total", "kind", string(kind)).Inc() }

// LeasesExpired counts jobs that were taken back from silent workers.
func LeasesExpired(jobs int) { counter("leases_expired_total").Add(jobs) }

// ModelCall counts a call to a model.
func ModelCall(provider string, began time.Time, err error) {
	counter("model_calls_total", "provider", provider, "outcome", outcomeOf(err)).Inc()
	timeSince(began, slow, "model_call_seconds", "provider", provider)
}

// GitHubCall counts a request to GitHub's API. The response is nil if none came.
func GitHubCall(response *http.Response, began time.Time) {
	status := "none"
	if response != nil {
		status = strconv.Itoa(response.StatusCode/100) + "xx"
	}
	counter("github_calls_total", "status", status).Inc()
	timeSince(began, quick, "github_call_seconds")
}

// Publication counts one attempt at a publication, such as a push.
func Publication(intent string, err error) {
	counter("publications_total", "intent", intent, "outcome", outcomeOf(err)).Inc()
}

// Snapshot holds gauges that are read for one scrape.
type Snapshot struct{ set *vm.Set }

// NewSnapshot returns an empty snapshot.
func NewSnapshot() Snapshot { return Snapshot{vm.NewSet()} }

// Set sets a gauge. labels alternate between names and values.
func (s Snapshot) Set(value float64, name string, labels ...string) {
	s.set.GetOrCreateGauge(series(name, labels...), nil).Set(value)
}

// Write writes the process's metrics and a snapshot in Prometheus's text format.
func Write(to io.Writer, now Snapshot) {
	vm.ExposeMetadata(true)
	vm.WritePrometheus(to, false)
	now.set.WritePrometheus(to)
	vm.WriteProcessMetrics(to)
}
