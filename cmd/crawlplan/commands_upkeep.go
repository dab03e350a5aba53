package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/time/rate"

	"github.com/crawlplan/crawlplan/internal/storage"
)

type upkeepCommands struct {
	Check    checkCommand    `cmd:"" help:"Verify the checksum of every file of a crawl."`
	Rollback rollbackCommand `cmd:"" help:"Go back to an earlier commit, as a new commit."`
	GC       gcCommand       `cmd:"" name:"gc" help:"Delete old commits, and the files that nothing kept needs."`
	Purge    purgeCommand    `cmd:"" help:"Remove a domain from a crawl and its history, and keep it out."`
}

// asWriter does work while it holds the crawl's lock, and stops it if the lock is lost.
func (c openCrawl) asWriter(ctx context.Context, command string, work func(context.Context) error) error {
	lock, err := c.store.Lock(ctx, storage.ThisProcess(command))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-lock.Lost():
			cancel()
		case <-ctx.Done():
		}
	}()
	return errors.Join(work(ctx), lock.Release())
}

// slowProgress gives a function that prints a line of progress every few seconds, and none for quick work.
func slowProgress() func(format string, args ...any) {
	now := &rate.Sometimes{Interval: 3 * time.Second}
	now.Do(func() {})
	return func(format string, args ...any) {
		now.Do(func() { fmt.Fprintf(os.Stderr, format+"\n", args...) })
	}
}
