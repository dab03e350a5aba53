package fetcher

import "time"

// Observation is how one request went. Unlike a Response, there is one for each retry.
type Observation struct {
	URL      string
	Duration time.Duration
	Failure  string // why it failed, if another attempt may fare better
	CutOff   bool   // the fetch ended before the answer came
}

// observe reports an attempt, which is nil if it was cut off. A robots.txt that was answered says little of the time
// that a host's pages take, and is left out.
func (r *fetch) observe(j *job, a *attempt, began time.Time) {
	observed := Observation{URL: j.URL, Duration: time.Since(began), CutOff: a == nil}
	if a != nil && a.transient {
		observed.Failure = a.Reason
	}
	if r.options.Observe != nil && (j.robotsFor == nil || observed.CutOff || observed.Failure != "") {
		r.options.Observe(observed)
	}
}
