package browser

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// maxMessage bounds what a page can make this process read at once.
const maxMessage = 256 << 20

var errGone = errors.New("the browser has ended")

// object is the parameters of a command.
type object = map[string]any

// devtools speaks the DevTools protocol over the browser's pipes. Unlike the libraries for that, it bounds a message,
// and keeps events of all kinds in order with the replies, which is how a page is known to be idle.
type devtools struct {
	onEvent func(method string, params json.RawMessage) // it must not wait for a reply
	gone    chan struct{}

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
}

type message struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *protocolError
}

// protocolError is the browser's refusal of a command.
type protocolError struct{ Message string }

func (e *protocolError) Error() string { return e.Message }

func newDevtools(out io.Writer, onEvent func(string, json.RawMessage)) *devtools {
	return &devtools{onEvent: onEvent, gone: make(chan struct{}), out: out, waiting: map[int]chan message{}}
}

// read takes in messages until the pipe closes.
func (d *devtools) read(in io.Reader) {
	defer close(d.gone)
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, 64<<10), maxMessage)
	searched := 0
	scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
		end := bytes.IndexByte(data[searched:], 0)
		if end < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end, searched = searched+end, 0
		return end + 1, data[:end], nil
	})
	for scanner.Scan() {
		var m message
		if json.Unmarshal(scanner.Bytes(), &m) != nil {
			return
		}
		if m.Method != "" {
			d.onEvent(m.Method, m.Params)
			continue
		}
		d.mu.Lock()
		reply := d.waiting[m.ID]
		d.mu.Unlock()
		if reply != nil {
			reply <- m
		}
	}
}

// call sends a command to a session, or for "" to the browser itself, and decodes the reply into result unless that is nil.
func (d *devtools) call(ctx context.Context, session, method string, params object, result any) error {
	reply := make(chan message, 1)
	d.mu.Lock()
	d.lastID++
	id := d.lastID
	d.waiting[id] = reply
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.waiting, id)
	}()
	go d.write(id, session, method, params) // a browser that hangs may not read
	select {
	case m := <-reply:
		if m.Error != nil {
			return m.Error
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-d.gone:
		return errGone
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// send is call for a command whose reply does not matter.
func (d *devtools) send(session, method string, params object) {
	d.mu.Lock()
	d.lastID++
	id := d.lastID
	d.mu.Unlock()
	d.write(id, session, method, params)
}

func (d *devtools) write(id int, session, method string, params object) {
	encoded, _ := json.Marshal(struct { // it holds only plain values
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
	}{id, session, method, params})
	d.writing.Lock()
	defer d.writing.Unlock()
	_, _ = d.out.Write(append(encoded, 0)) // if the pipe has closed, read finds that out
}
