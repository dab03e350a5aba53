package fetch

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/store/journal"
	"github.com/crawlplan/crawlplan/internal/store/storage"
	"github.com/crawlplan/crawlplan/schema"
)

// loginFolder lies in the workspace. It holds a lock for each host and, while a run's logins fail, an empty file
// whose name is their number.
const loginFolder = "logins"

// lockRetry is the pause between two tries for the lock of a host.
const lockRetry = 100 * time.Millisecond

// LoginLedger is the fetcher's ledger for one crawl of a run. Tasks, their retries and workers all share it.
type LoginLedger struct {
	Workspace storage.FS
	Run       string
	Crawl     schema.Crawl // crawls of one host may well use different accounts
}

// Lock waits until no other process logs in to the host.
func (l LoginLedger) Lock(ctx context.Context, host string) (unlock func(), err error) {
	for {
		lock, err := l.Workspace.Lock(ctx, fmt.Sprintf("%s/%016x.lock", loginFolder, xxh3.HashString(host)), storage.ThisProcess("a login"))
		if err == nil {
			return func() { _ = lock.Release() }, nil // a lease that stays runs out by itself
		}
		if !errors.As(err, new(*storage.HeldError)) {
			return nil, err
		}
		select {
		case <-time.After(lockRetry):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l LoginLedger) folder(host string) string {
	return fmt.Sprintf("%s/%016x", failuresFolder(l.Run), xxh3.HashString(host+" "+string(l.Crawl)))
}

func failuresFolder(run string) string { return journal.Folder(run) + "/" + loginFolder }

// Failures gives the number of logins to the host that have failed in a row.
func (l LoginLedger) Failures(ctx context.Context, host string) (count int, err error) {
	files, err := l.Workspace.List(ctx, l.folder(host))
	for _, file := range files {
		number, _ := strconv.Atoi(path.Base(file.Name)) // an abandoned draft counts for nothing
		count = max(count, number)
	}
	return count, err
}

// SetFailures raises that number, or sets it back to 0.
func (l LoginLedger) SetFailures(ctx context.Context, host string, count int) error {
	if count == 0 {
		return storage.RemoveAll(ctx, l.Workspace, l.folder(host))
	}
	return storage.IgnoreExist(storage.WriteFile(ctx, l.Workspace, fmt.Sprintf("%s/%d", l.folder(host), count), nil))
}

// ForgetFailedLogins lets a run that the user has started again try again, since the password may have been corrected.
func ForgetFailedLogins(ctx context.Context, workspace storage.FS, run string) error {
	return storage.RemoveAll(ctx, workspace, failuresFolder(run))
}
