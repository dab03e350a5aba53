package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crawlplan/crawlplan/internal/base/httpclient"
	"github.com/crawlplan/crawlplan/internal/base/httpserver"
	"github.com/crawlplan/crawlplan/internal/search"
)

const (
	dialTimeout   = 3 * time.Second
	quickTimeout  = 2 * time.Second  // for a replica, while another is left to try
	answerTimeout = 12 * time.Second // for the last one
	suspectFor    = 10 * time.Second // a node that failed is asked last for so long
)

// Client reaches nodes by their URLs. It is safe for concurrent use.
type Client struct {
	token    string
	scheme   string // for a node that is named without one
	http     http.Client
	failedAt sync.Map // time.Time by node
}

// NewClient gives a client that shows a token, if there is one, and trusts the authorities in caFile, if there is one.
func NewClient(token, caFile string) (*Client, error) {
	trust, err := httpserver.TLS(caFile, "", "")
	if err != nil {
		return nil, err
	}
	scheme := "http"
	if caFile != "" {
		scheme = "https"
	}
	return &Client{token: token, scheme: scheme, http: http.Client{Transport: &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSClientConfig: trust,
		MaxIdleConnsPerHost: 128, IdleConnTimeout: time.Minute,
	}}}, nil
}

// Close closes the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// send gives the body of a successful answer.
func (c *Client) send(ctx context.Context, method, node, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, node+path, body)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	request.Header["Idempotency-Key"] = nil // lets net/http repeat a call on a connection that the node has closed
	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", node, failed.Err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		said, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10))
		return nil, &httpclient.StatusError{Service: node, Status: response.StatusCode, Body: said}
	}
	return response.Body, nil
}

func ask[T any](ctx context.Context, c *Client, timeout time.Duration, method, node, path string, call []byte) (result T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer in %s", timeout))
	defer cancel()
	body, err := c.send(ctx, method, node, path, bytes.NewReader(call))
	if err != nil {
		return result, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, 2*maxCallBytes))
	if err = cmp.Or(err, json.Unmarshal(data, &result)); err != nil {
		return result, fmt.Errorf("%s: %w", node, err)
	}
	return result, nil
}

// Replicas is a shard on other machines. It implements search.Shard.
type Replicas struct {
	Client    *Client
	Label, ID string
	Nodes     []string // those that serve it
	Spares    []string // those that have dropped out of etcd, and may still serve it
}

// Name implements search.Shard.
func (r Replicas) Name() string { return r.Label }

// Count implements search.Shard.
func (r Replicas) Count(ctx context.Context, call search.Call) (search.Statistics, error) {
	return callAnyReplica[search.Statistics](ctx, r, "count", call)
}

// Rank implements search.Shard.
func (r Replicas) Rank(ctx context.Context, call search.Call) (search.Ranked, error) {
	return callAnyReplica[search.Ranked](ctx, r, "rank", call)
}

// Describe implements search.Shard.
func (r Replicas) Describe(ctx context.Context, call search.Call) ([]search.Hit, error) {
	return callAnyReplica[[]search.Hit](ctx, r, "describe", call)
}

// Spell implements search.Shard.
func (r Replicas) Spell(ctx context.Context, call search.Call) ([]search.Spelling, error) {
	return callAnyReplica[[]search.Spelling](ctx, r, "spell", call)
}

// callAnyReplica tries the replicas in turn. One that is slow is passed over, and waited for only if all others fail.
func callAnyReplica[T any](ctx context.Context, r Replicas, phase string, call search.Call) (result T, err error) {
	body, err := json.Marshal(call)
	if err != nil {
		return result, err
	}
	failures := []string{"no live replica"}
	nodes := r.order()
	for i, firstRound := 0, len(nodes); i < len(nodes) && ctx.Err() == nil; i++ {
		timeout, start := answerTimeout, time.Now()
		if i < firstRound && i < len(nodes)-1 {
			timeout = quickTimeout
		}
		if result, err = ask[T](ctx, r.Client, timeout, http.MethodPost, nodes[i], "/v1/shards/"+r.ID+"/"+phase, body); err == nil {
			return result, nil
		}
		if ctx.Err() == nil && httpclient.Status(err) == 0 {
			r.Client.failedAt.Store(nodes[i], time.Now())
		}
		if timeout == quickTimeout && time.Since(start) >= timeout {
			nodes = append(nodes, nodes[i])
		} else {
			failures = append(failures, err.Error())
		}
	}
	return result, errors.New(strings.Join(failures, "; "))
}

// order shuffles the nodes to spread the load, and puts those that failed lately last.
func (r Replicas) order() []string {
	var sound, suspect []string
	for _, i := range rand.Perm(len(r.Nodes)) {
		if at, failed := r.Client.failedAt.Load(r.Nodes[i]); failed && time.Since(at.(time.Time)) < suspectFor {
			suspect = append(suspect, r.Nodes[i])
		} else {
			sound = append(sound, r.Nodes[i])
		}
	}
	return slices.Concat(sound, suspect, r.Spares)
}
