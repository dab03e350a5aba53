package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/storage"
)

// Progress is how far a task has come. The figures of a step's tasks add up.
type Progress struct {
	Doing   string           `json:"doing,omitempty"` // "sorting links"
	Done    int64            `json:"done"`
	Total   int64            `json:"total,omitempty"`   // 0 if unknown
	Figures map[string]int64 `json:"figures,omitempty"` // the step's own counters
	Slowest []Backlog        `json:"slowest,omitempty"` // the queues that will end last
	Hosts   []Host           `json:"hosts,omitempty"`   // of a fetch: those that fail, and the slowest
}

// Backlog is the work left in one of a task's queues.
type Backlog struct {
	Name    string  `json:"name"`
	Left    int64   `json:"left"`
	Errors  int64   `json:"errors,omitempty"`
	Seconds float64 `json:"seconds"` // an estimate of the time that it needs
}

// Sample is the progress of a run's running steps at one moment.
type Sample struct {
	Time  time.Time           `json:"time"`
	Steps map[string]Progress `json:"steps,omitempty"` // by path
}

// A run is sampled often at first and then less, so that a short run has a chart and a long one has few files.
const (
	denseSamples   = 300
	denseInterval  = 2 * time.Second
	sparseInterval = 10 * time.Second
)

func sampleName(id string, number int) string {
	return fmt.Sprintf("%s/samples/%08d.json", Folder(id), number)
}

// Sampler adds samples to a run. It is for one goroutine.
type Sampler struct {
	workspace storage.FS
	id        string
	count     int
	last      time.Time
}

// NewSampler goes on after the samples that the run has.
func NewSampler(ctx context.Context, workspace storage.FS, id string) (*Sampler, error) {
	files, err := workspace.List(ctx, Folder(id)+"/samples")
	sampler := &Sampler{workspace: workspace, id: id, last: time.Now()}
	for _, file := range files {
		if file.Name == sampleName(id, sampler.count+1) {
			sampler.count++
		}
	}
	return sampler, err
}

// Due tells whether it is time for a sample.
func (s *Sampler) Due() bool {
	if s.count < denseSamples {
		return time.Since(s.last) >= denseInterval
	}
	return time.Since(s.last) >= sparseInterval
}

// Offer stores the sample if one is due.
func (s *Sampler) Offer(ctx context.Context, sample Sample) error {
	if !s.Due() {
		return nil
	}
	s.last, sample.Steps = time.Now(), maps.Clone(sample.Steps)
	for path, progress := range sample.Steps { // a long run has thousands of samples, so each must be small
		progress.Hosts = fewHosts(progress.Hosts)
		sample.Steps[path] = progress
	}
	err := storage.WriteJSON(ctx, s.workspace, sampleName(s.id, s.count+1), sample)
	if storage.IgnoreExist(err) != nil { // taken by a worker that had this job before
		return err
	}
	s.count++
	return nil
}

// Samples reads up to limit of a run's samples, oldest first, less the first skip. A watcher passes the number that
// it has, and so reads each once.
func Samples(ctx context.Context, workspace storage.FS, id string, skip, limit int) ([]Sample, error) {
	var samples []Sample
	for len(samples) < limit {
		var sample Sample
		err := storage.ReadJSON(ctx, workspace, sampleName(id, skip+len(samples)+1), &sample)
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return samples, err
		}
		samples = append(samples, sample)
	}
	return samples, nil
}

// LastSample gives a run's newest sample, or an empty one if that cannot be read.
func LastSample(ctx context.Context, workspace storage.FS, id string) Sample {
	var sample Sample
	if sampler, err := NewSampler(ctx, workspace, id); err == nil && sampler.count > 0 {
		_ = storage.ReadJSON(ctx, workspace, sampleName(id, sampler.count), &sample) // a failure only leaves the summary's counts low
	}
	return sample
}
