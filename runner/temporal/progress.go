package temporal

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/runner/internal/schedule"
)

const (
	reportInterval = time.Second
	flushTimeout   = 5 * time.Second
	// linesKept is how many log lines a progress file repeats. The worker's own log has them all.
	linesKept = 200
)

// progressFile is a worker's progress and latest log lines. Each replaces the one before.
type progressFile struct {
	Reports []schedule.Report `json:"reports,omitempty"`
	Log     []json.RawMessage `json:"log,omitempty"`
	Lines   int               `json:"lines"` // all that there have been
}

// progressReporter tells a run's client and keepAlive, through the workspace, of one worker's progress and log.
// It ignores errors, as the next file makes up for a lost one.
type progressReporter struct {
	workspace storage.FS
	prefix    string
	board     schedule.ProgressBoard
	close     context.CancelFunc

	mutex     sync.Mutex
	next      progressFile
	changed   bool
	logged    bool // since the last file
	published sync.Mutex
	number    int
}

func (t runRef) progressFolder() string { return t.scratch() + "/bulletins" }

func newProgressReporter(workspace storage.FS, t runRef) *progressReporter {
	ctx, cancel := context.WithCancel(context.Background())
	r := &progressReporter{workspace: workspace, prefix: t.progressFolder() + "/" + rand.Text()[:10], close: cancel}
	go func() {
		for sleep(ctx, reportInterval); ctx.Err() == nil; sleep(ctx, reportInterval) {
			r.publish(ctx, &r.changed)
		}
	}()
	return r
}

func (r *progressReporter) post(report schedule.Report) {
	r.board.Post(report)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.changed = true
}

// Write takes one log line.
func (r *progressReporter) Write(line []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.next.Log = append(r.next.Log[max(0, len(r.next.Log)+1-linesKept):], slices.Clone(line))
	r.next.Lines++
	r.changed, r.logged = true, true
	return len(line), nil
}

// flushLog lets the client see a step's log lines before it sees the step end.
func (r *progressReporter) flushLog(ctx context.Context) { r.publish(ctx, &r.logged) }

// flush publishes the last progress of a task that failed or was cancelled, and so leaves no record.
func (r *progressReporter) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	r.publish(ctx, &r.changed)
}

func (r *progressReporter) publish(ctx context.Context, due *bool) {
	r.published.Lock()
	defer r.published.Unlock()
	r.mutex.Lock()
	next, wanted := r.next, *due
	if wanted {
		r.changed, r.logged = false, false
	}
	r.mutex.Unlock()
	if !wanted {
		return
	}
	next.Reports = r.board.Reports()
	r.number++
	if err := storage.WriteJSON(ctx, r.workspace, r.name(r.number), next); err == nil {
		_ = r.workspace.Remove(ctx, r.name(r.number-1))
	}
}

func (r *progressReporter) name(number int) string {
	return fmt.Sprintf("%s_%09d.json", r.prefix, number)
}

// progressReader sums up the progress files of a run's workers.
type progressReader struct {
	workspace storage.FS
	folder    string
	board     schedule.ProgressBoard
	newest    map[string]string // by worker: the file that was read last
	lines     map[string]int    // by worker: the log lines that were given out
}

func newProgressReader(workspace storage.FS, t runRef) *progressReader {
	return &progressReader{workspace: workspace, folder: t.progressFolder(), newest: map[string]string{}, lines: map[string]int{}}
}

// read gives the log lines that are new. What it cannot read now it reads next time.
func (r *progressReader) read(ctx context.Context) (log []json.RawMessage) {
	files, _ := r.workspace.List(ctx, r.folder)
	for _, file := range slices.Backward(files) {
		worker, _, _ := strings.Cut(path.Base(file.Name), "_")
		var read progressFile
		if path.Ext(file.Name) != ".json" || file.Name <= r.newest[worker] {
			continue
		}
		if err := storage.ReadJSON(ctx, r.workspace, file.Name, &read); err != nil {
			continue
		}
		r.board.Post(read.Reports...)
		log = append(log, read.Log[max(0, len(read.Log)-(read.Lines-r.lines[worker])):]...)
		r.newest[worker], r.lines[worker] = file.Name, read.Lines
	}
	return log
}

func (r *progressReader) sample(running []schedule.Start) journal.Sample {
	r.board.Keep(running)
	return r.board.Sample(running...)
}

// relay writes a worker's log line to the client's log.
func relay(line json.RawMessage, log *slog.Logger) {
	var known struct {
		Level slog.Level `json:"level"`
		Text  string     `json:"msg"`
	}
	var all map[string]any
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	if json.Unmarshal(line, &known) != nil || decoder.Decode(&all) != nil {
		return
	}
	var attributes []any
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if key != slog.TimeKey && key != slog.LevelKey && key != slog.MessageKey {
			attributes = append(attributes, key, all[key])
		}
	}
	log.Log(context.Background(), known.Level, known.Text, attributes...)
}
