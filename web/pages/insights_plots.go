package pages

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// measurement is the value of one measure for a group of tasks.
type measurement struct {
	// Text is empty where there is nothing to measure.
	Text  string
	value float64
	// An Unknown value has no bar. A Partial value is a lower bound.
	Unknown, Partial bool
	// Share is the length of its bar, in percent.
	Share float64
}

// measure is a quantity that the insights page plots, such as the merge rate.
type measure struct {
	Title, Class string
	read         func(store.Figures) measurement
	// top rounds the highest value up to the end of an axis. label formats a value for the axis.
	top   func(highest float64) float64
	label func(float64) string
}

var (
	mergeRate = measure{"Merge rate", "rate", func(f store.Figures) measurement {
		rate, ok := f.MergeRate()
		return measurementOf(rate, ok, percent)
	}, func(float64) float64 { return 1 }, percent}

	timeToReview = measure{"Time to review", "wait", func(f store.Figures) measurement {
		median, ok := f.TimeToReview()
		return measurementOf(median.Seconds(), ok, span)
	}, func(seconds float64) float64 {
		unit, _ := unitFor(seconds)
		return roundUp(seconds/unit) * unit
	}, span}

	costPerMerge = measure{"Cost per merged pull request", "money", func(f store.Figures) measurement {
		each, ok := f.PerMerge()
		if !ok {
			return measurement{}
		}
		return measurement{
			Text:    each.CostText(),
			value:   float64(each.Cost),
			Unknown: each.Unknown(),
			Partial: each.Partial(),
		}
	}, func(highest float64) float64 {
		// The middle of a shorter axis would not be a whole number of cents.
		return roundUp(max(cmp.Or(highest, float64(task.Dollar)), float64(10*task.Cent)))
	},
		func(amount float64) string { return task.Money(amount).Rounded() }}

	escalationCount = measure{"Escalations", "trouble", func(f store.Figures) measurement {
		return measurementOf(float64(f.Escalated()), f.Tasks > 0, whole)
	}, roundUp, whole}

	measures = []measure{mergeRate, timeToReview, costPerMerge, escalationCount}
)

func measurementOf(value float64, ok bool, label func(float64) string) measurement {
	if !ok {
		return measurement{}
	}
	return measurement{Text: label(value), value: value}
}

// of measures each of the figures and scales their bars alike. It also returns the end of that scale.
func (m measure) of(figures []store.Figures) (measurements []measurement, top float64) {
	measurements = httpx.ListOf(figures, m.read)
	for _, r := range measurements {
		top = max(top, r.value)
	}
	top = m.top(top)
	for i := range measurements {
		measurements[i].Share = hundredths(100 * measurements[i].value / top)
	}
	return measurements, top
}

// plot is a measure over time. Its positions are in percent, so that text keeps its size at any width.
type plot struct {
	measure
	Total      measurement
	Note       string
	Columns    []plotColumn
	Top, Half  string
	First, End string
}

type plotColumn struct {
	measurement
	Label                       string
	X, Middle, Y, Width, Height float64
}

func (m measure) plot(insights store.Insights, labels []string, note string) plot {
	measurements, top := m.of(insights.Steps)
	p := plot{
		measure: m,
		Total:   m.read(insights.Total),
		Note:    note,
		Top:     m.label(top),
		Half:    m.label(top / 2),
		First:   labels[0],
		End:     labels[len(labels)-1],
	}
	slot := 100 / float64(len(measurements))
	for i, r := range measurements {
		if r.Text != "" {
			// A value of zero still gets a thin bar, to tell it from no value.
			middle := (float64(i) + 0.5) * slot
			width := min(slot*0.7, 10)
			height := max(r.Share, 1.5)
			p.Columns = append(p.Columns, plotColumn{
				r,
				labels[i],
				hundredths(middle - width/2),
				hundredths(middle),
				hundredths(100 - height),
				hundredths(width),
				height,
			})
		}
	}
	return p
}

func hundredths(x float64) float64 { return math.Round(x*100) / 100 }

// roundUp rounds up to a number that makes a tidy axis label, and whose half does too.
func roundUp(x float64) float64 {
	x = max(x, 2)
	magnitude := math.Pow(10, math.Floor(math.Log10(x)))
	if x/magnitude == 1 {
		return x
	}
	return 2 * math.Ceil(x/magnitude/2) * magnitude
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func whole(n float64) string { return task.Grouped(int64(n)) }

func unitFor(seconds float64) (length float64, name string) {
	switch wait := time.Duration(seconds) * time.Second; {
	case wait < time.Minute:
		return 1, "s"
	case wait < time.Hour:
		return 60, "min"
	case wait < 48*time.Hour:
		return 3600, "h"
	}
	return 86400, "days"
}

func span(seconds float64) string {
	unit, name := unitFor(seconds)
	return fmt.Sprintf("%g %s", math.Round(seconds/unit*10)/10, name)
}
