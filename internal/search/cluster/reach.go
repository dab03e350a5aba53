package cluster

import (
	"context"
	"time"
)

// reachTimeout is short, as a page or a scrape waits for it.
const reachTimeout = 3 * time.Second

// Reach fails while etcd is away. Report then tells how the cluster was, and nobody can know how it is.
func (c *Client) Reach(ctx context.Context) error {
	_, err := c.read(ctx, reachTimeout)
	return err
}
