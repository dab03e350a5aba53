package browser

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/crawlplan/crawlplan/internal/base/text"
)

const (
	// maxDocuments bounds how often a page may reload itself, and the pages that a login may pass through.
	maxDocuments = 20
	maxReloads   = 3
	// maxRepeats is how often a page gets an answer to the same request. One that goes on asking is polling.
	maxRepeats = 5
)

// pausedRequest is the event Fetch.requestPaused.
type pausedRequest struct {
	RequestID, NetworkID, FrameID, ResourceType string
	Request                                     struct {
		URL, URLFragment, Method string
		Headers                  map[string]string
		PostDataEntries          []struct{ Bytes []byte }
	}
}

// kinds leaves out what adds nothing to a page: audio, video, beacons, event streams, prefetches and reports.
var kinds = map[string]Kind{
	"Document": Document, "Script": Script, "Stylesheet": Style, "Image": Image, "Font": Font,
	"XHR": Data, "Fetch": Data, "Preflight": Data, "Other": Data,
}

var (
	noContent  = &Response{Status: http.StatusNoContent} // a frame that gets it stays as it is, and a stream ends for good
	blankImage = &Response{
		Status: http.StatusOK, Header: http.Header{"Content-Type": {"image/svg+xml"}, "Access-Control-Allow-Origin": {"*"}}, Reusable: true,
		Body: []byte(`<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>`),
	}
	// cacheBuster matches the times and random numbers by which repeated requests differ.
	cacheBuster = regexp.MustCompile(`=(\d{13}|0\.\d{6,})\b`)
)

func (p *pausedRequest) request() Request {
	request := Request{URL: p.Request.URL, Method: p.Request.Method, Kind: kinds[p.ResourceType], Header: http.Header{}}
	for name, value := range p.Request.Headers {
		request.Header.Set(name, value)
	}
	for _, entry := range p.Request.PostDataEntries {
		request.Body = append(request.Body, entry.Bytes...)
	}
	isSpeculative := request.Header.Get("Sec-Purpose") != "" || request.Header.Get("Purpose") != ""
	isIcon := p.ResourceType == "Other" && strings.HasPrefix(request.Header.Get("Accept"), "image/")
	if isSpeculative || isIcon || request.Header.Get("Accept") == "text/event-stream" {
		request.Kind = ""
	}
	return request
}

func (v *visit) onRequest(paused *pausedRequest) {
	request := paused.request()
	v.locked(func() {
		answer, isFinal := v.answerAtOnce(paused, request)
		switch {
		case isFinal:
			go v.reply(paused.RequestID, answer)
		case v.isPolling(request): // it gets no answer, since any would bring the next request
			v.ignored[paused.NetworkID] = true
			delete(v.unfinished, paused.NetworkID)
		default:
			v.loading[&request] = true
			v.noteActivity()
			v.loaders.Go(func() {
				v.reply(paused.RequestID, v.page.Load(v.ctx, request))
				v.locked(func() {
					delete(v.loading, &request)
					v.noteActivity()
				})
			})
		}
	})
}

// answerAtOnce decides the requests that are not for the Loader. A nil answer is a refusal.
func (v *visit) answerAtOnce(paused *pausedRequest, request Request) (_ *Response, isFinal bool) {
	isOwn := originOf(request.URL) == v.documentOrigin
	isMain := request.Kind == Document && paused.FrameID == v.frame
	switch {
	case v.ctx.Err() != nil, !strings.HasPrefix(request.URL, "http://") && !strings.HasPrefix(request.URL, "https://"):
		return nil, true
	case request.Kind == "", v.ownOnly && !isOwn && isMain:
		return noContent, true
	case isMain:
		return v.answerNavigation(request, request.URL+paused.Request.URLFragment)
	case request.Kind == Document && !isOwn: // no part of the DOM
		return noContent, true
	case request.Kind == Image && !v.page.Images:
		return blankImage, true
	case request.Kind == Font && !v.page.Images, v.ownOnly && !isOwn:
		return nil, true
	}
	return nil, false
}

func (v *visit) answerNavigation(request Request, target string) (_ *Response, isFinal bool) {
	v.documents++
	v.noteActivity()
	switch {
	case v.documents == 1:
		v.documentOrigin, v.documentURL = originOf(request.URL), request.URL
		return v.page.Response, v.page.Response != nil
	case v.navigation == follow && v.documents <= maxDocuments:
		return nil, false
	case v.navigation != report || request.Method != http.MethodGet:
	case request.URL != v.documentURL:
		v.stop(redirect(target))
	case v.documents > 1+maxReloads:
		v.stop(failure("the page reloads itself without end"))
	default: // as it does once it has set a cookie
		return nil, false
	}
	return noContent, true
}

func (v *visit) isPolling(request Request) bool {
	key := fmt.Sprint(request.Method, cacheBuster.ReplaceAllString(request.URL, "="), xxh3.Hash(request.Body))
	v.repeats[key]++
	return request.Kind == Data && v.repeats[key] > maxRepeats
}

// replacedHeaders describe the transfer, or would have the browser cache or save a body on its own terms.
var replacedHeaders = map[string]bool{
	"Content-Encoding": true, "Content-Length": true, "Transfer-Encoding": true, "Content-Disposition": true,
	"Cache-Control": true, "Pragma": true, "Expires": true, "Age": true, "Date": true,
}

func (v *visit) reply(requestID string, response *Response) {
	if response == nil {
		v.tab.refuse(requestID)
		return
	}
	var header bytes.Buffer
	for name, values := range response.Header {
		for _, value := range values {
			if !replacedHeaders[name] {
				fmt.Fprintf(&header, "%s: %s\x00", name, value)
			}
		}
	}
	if response.Reusable {
		header.WriteString("Cache-Control: max-age=86400\x00")
	} else {
		header.WriteString("Cache-Control: no-cache\x00")
	}
	v.tab.devtools.send("", "Fetch.fulfillRequest", object{
		"requestId": requestID, "responseCode": response.Status, "responsePhrase": "-",
		"binaryResponseHeaders": header.Bytes(), "body": base64.StdEncoding.EncodeToString(response.Body),
	})
}

func firstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return text.Cut(line, 200)
}
