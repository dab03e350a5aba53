package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	parseError     = `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"the line is not JSON"}}` + "\n"
	invalidRequest = `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"the line is not a JSON-RPC 2.0 message"}}` + "\n"
)

// stdio stands between the client and the SDK, which would drop the open calls at the end of its input, and would end
// the session at a malformed line.
type stdio struct {
	io.WriteCloser

	mutex    sync.Mutex
	answered *sync.Cond
	open     map[jsonrpc.ID]bool // the calls that wait for an answer
}

func newTransport(in io.Reader, out io.WriteCloser) sdk.Transport {
	s := &stdio{WriteCloser: out, open: map[jsonrpc.ID]bool{}}
	s.answered = sync.NewCond(&s.mutex)
	reader, writer := io.Pipe()
	go func() {
		err := s.forward(in, writer)
		s.awaitAnswers()
		writer.CloseWithError(err)
	}()
	return &sdk.IOTransport{Reader: reader, Writer: s}
}

// forward passes on the client's messages, and answers its malformed lines.
func (s *stdio) forward(client io.Reader, server io.Writer) (err error) {
	lines := bufio.NewScanner(client)
	lines.Buffer(nil, sdk.DefaultMaxLineLength)
	for err == nil && lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		switch messages := decode(line); {
		case len(line) == 0:
		case len(messages) > 0:
			s.note(messages)
			_, err = io.WriteString(server, string(line)+"\n")
		case json.Valid(line):
			_, err = io.WriteString(s, invalidRequest)
		default:
			_, err = io.WriteString(s, parseError)
		}
	}
	if err != nil {
		return err
	}
	return lines.Err()
}

// decode reads a message or a batch of them. It gives none if any is malformed.
func decode(line []byte) (messages []jsonrpc.Message) {
	var batch []json.RawMessage
	if err := json.Unmarshal(line, &batch); err != nil {
		batch = []json.RawMessage{line}
	}
	for _, encoded := range batch {
		message, err := jsonrpc.DecodeMessage(encoded)
		if err != nil {
			return nil
		}
		messages = append(messages, message)
	}
	return messages
}

// note keeps track of the client's calls.
func (s *stdio) note(messages []jsonrpc.Message) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, message := range messages {
		switch request, isRequest := message.(*jsonrpc.Request); {
		case !isRequest || request.Method == "subscriptions/listen": // which lasts as long as the session
		case request.IsCall():
			s.open[request.ID] = true
		case request.Method == "notifications/cancelled": // the call may get no answer
			var cancelled sdk.CancelledParams
			_ = json.Unmarshal(request.Params, &cancelled) // a malformed one names no call
			id, _ := jsonrpc.MakeID(cancelled.RequestID)
			delete(s.open, id)
		}
	}
}

// Write sends one line to the client.
func (s *stdio) Write(line []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	defer s.answered.Broadcast()
	for _, message := range decode(line) {
		if response, isResponse := message.(*jsonrpc.Response); isResponse {
			delete(s.open, response.ID)
		}
	}
	return s.WriteCloser.Write(line)
}

func (s *stdio) awaitAnswers() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for len(s.open) > 0 {
		s.answered.Wait()
	}
}
