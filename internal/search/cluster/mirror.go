package cluster

import (
	"context"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// reloadEvery bounds how long a watch can stay silent on an etcd that was restored to an earlier revision.
const reloadEvery = 20 * time.Second

// mirror is the last state that etcd told of. It outlasts etcd's absence.
type mirror struct {
	etcd    *clientv3.Client
	mutex   sync.Mutex
	state   *state // nil until it is first loaded
	changed chan struct{}
}

func newMirror(etcd *clientv3.Client) *mirror {
	return &mirror{etcd: etcd, changed: make(chan struct{})}
}

// now gives the state, and a channel that is closed when there is another.
func (m *mirror) now() (*state, <-chan struct{}) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.state, m.changed
}

func (m *mirror) set(s *state) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	close(m.changed)
	m.state, m.changed = s, make(chan struct{})
}

// read asks etcd itself, for when a watch that lags will not do.
func (m *mirror) read(ctx context.Context, timeout time.Duration) (*state, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := m.etcd.Get(ctx, keyPrefix, clientv3.WithPrefix())
	if err != nil {
		return nil, etcdError(m.etcd, err)
	}
	s := newState(response.Header.Revision)
	for _, pair := range response.Kvs {
		s.apply(pair)
	}
	return s, nil
}

func (m *mirror) load(ctx context.Context) error {
	s, err := m.read(ctx, etcdTimeout)
	if err == nil {
		m.set(s)
	}
	return err
}

// follow keeps the state up to date until the context ends.
func (m *mirror) follow(ctx context.Context) {
	for ctx.Err() == nil {
		if s, _ := m.now(); s != nil {
			m.watch(ctx, s)
		}
		for await(ctx, nil, 100*time.Millisecond) && m.load(ctx) != nil {
			await(ctx, nil, time.Second)
		}
	}
}

func (m *mirror) watch(ctx context.Context, s *state) {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), reloadEvery)
	defer cancel()
	for response := range m.etcd.Watch(ctx, keyPrefix, clientv3.WithPrefix(), clientv3.WithRev(s.revision+1)) {
		if len(response.Events) == 0 {
			continue
		}
		s = s.clone(response.Events[len(response.Events)-1].Kv.ModRevision)
		for _, event := range response.Events {
			s.apply(event.Kv)
		}
		m.set(s)
	}
}
