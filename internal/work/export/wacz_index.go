package export

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/crawlplan/crawlplan/internal/base/text"
	"github.com/crawlplan/crawlplan/internal/store/record"
	"github.com/crawlplan/crawlplan/internal/store/table"
)

// cdxBlockLines is the most lines that a replay has to read in order to find one URL.
const cdxBlockLines = 3000

// cdxIndex is the CDXJ index of a WARC.
type cdxIndex struct{ lines *table.Sorter[cdxLine] }

type cdxLine struct {
	Key    string // the searchable URL, a space and the time
	Fields string
}

type cdxFields struct {
	URL         string `json:"url"`
	MediaType   string `json:"mime"`
	Status      int    `json:"status"`
	Digest      string `json:"digest"`
	Offset      int64  `json:"offset"`
	Length      int64  `json:"length"`
	File        string `json:"filename"`
	Method      string `json:"method,omitempty"`
	RequestBody string `json:"requestBody,omitempty"`
}

func newCDXIndex(ctx context.Context) cdxIndex {
	return cdxIndex{table.NewSorterBy(ctx, func(a, b *cdxLine) int {
		return cmp.Or(strings.Compare(a.Key, b.Key), strings.Compare(a.Fields, b.Fields))
	})}
}

func (x cdxIndex) close() { x.lines.Close() }

func (x cdxIndex) add(found *capture, digest string, offset, length int64) error {
	fields := cdxFields{
		URL: asURI(found.url), MediaType: cmp.Or(record.MediaType(found.contentType), "unk"), Status: found.status(), Digest: digest,
		Offset: offset, Length: length, File: path.Base(waczArchive), Method: found.request.Method,
	}
	address := fields.URL
	if fields.Method != "" {
		fields.RequestBody = bodyAsQuery(found.request)
		separator := "?"
		if strings.Contains(address, "?") {
			separator = "&"
		}
		address += separator + "__wb_method=" + fields.Method + "&" + asURI(fields.RequestBody)
	}
	return x.lines.Add(&cdxLine{searchableURL(address) + " " + time.UnixMilli(found.Time).UTC().Format("20060102150405"), text.JSON(fields)})
}

// writeTo adds a small index as one plain file. A large one is compressed in blocks, and a second file lists those.
func (x cdxIndex) writeTo(add func(name string, write func(io.Writer) error) error) error {
	if x.lines.Len() <= cdxBlockLines {
		return add("indexes/index.cdx", func(out io.Writer) error {
			return x.lines.Sorted().Batches(cdxBlockLines, func(lines []cdxLine) error { return writeCDXLines(out, lines) })
		})
	}
	const blocksFile = "index.cdx.gz"
	blocks := []cdxLine{{"!meta 0", text.JSON(map[string]string{"format": "cdxj-gzip-1.0", "filename": blocksFile})}}
	err := add("indexes/"+blocksFile, func(file io.Writer) error {
		out := countingWriter{Writer: file}
		return x.lines.Sorted().Batches(cdxBlockLines, func(lines []cdxLine) error {
			offset, block := out.offset, gzip.NewWriter(&out)
			err := cmp.Or(writeCDXLines(block, lines), block.Close())
			blocks = append(blocks, cdxLine{strings.Clone(lines[0].Key), text.JSON(map[string]int64{"offset": offset, "length": out.offset - offset})})
			return err
		})
	})
	if err != nil {
		return err
	}
	return add("indexes/index.idx", func(out io.Writer) error { return writeCDXLines(out, blocks) })
}

func writeCDXLines(out io.Writer, lines []cdxLine) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, line.Key, line.Fields); err != nil {
			return err
		}
	}
	return nil
}

var urlParts = regexp.MustCompile(`^https?://(?:www\d*\.)?([^/?]*?)(:\d+)?(/[^?]*)?(?:\?(.*))?$`)

// searchableURL gives a URL's SURT, as replay tools compute it: org,example)/path?a&b
func searchableURL(address string) string {
	parts := urlParts.FindStringSubmatch(strings.ToLower(address))
	if parts == nil {
		return address
	}
	labels, port, path, query := strings.Split(parts[1], "."), parts[2], parts[3], parts[4]
	slices.Reverse(labels)
	key := strings.Join(labels, ",") + port + ")" + cmp.Or(path, "/")
	if query != "" {
		key += "?" + strings.Join(slices.Sorted(strings.SplitSeq(query, "&")), "&")
	}
	return key
}

// bodyAsQuery gives the parameters that stand for a request's body in an index.
func bodyAsQuery(request record.AssetRequest) string {
	switch mediaType := record.MediaType(request.ContentType); {
	case mediaType == "application/x-www-form-urlencoded":
		return request.Body
	case (mediaType == "application/json" || mediaType == "text/plain") && json.Valid([]byte(request.Body)):
		query := jsonQuery{tokens: json.NewDecoder(strings.NewReader(request.Body)), uses: map[string]int{}}
		query.addValue("")
		return strings.Join(query.parameters, "&")
	}
	return "__wb_post_data=" + base64.StdEncoding.EncodeToString([]byte(request.Body))
}

// jsonQuery makes a parameter of each leaf of valid JSON, named by the nearest key and numbered if that repeats.
type jsonQuery struct {
	tokens     *json.Decoder
	uses       map[string]int
	parameters []string
}

func (q *jsonQuery) addValue(name string) {
	token, _ := q.tokens.Token()
	value := fmt.Sprint(token)
	switch token := token.(type) {
	case json.Delim:
		for q.tokens.More() {
			if token == '{' {
				key, _ := q.tokens.Token()
				name = fmt.Sprint(key)
			}
			q.addValue(name)
		}
		_, _ = q.tokens.Token()
		return
	case float64:
		value = strconv.FormatFloat(token, 'f', -1, 64)
	case nil:
		value = "null"
	}
	if value == "" {
		return
	}
	q.uses[name]++
	if q.uses[name] > 1 {
		name = fmt.Sprintf("%s.%d_", name, q.uses[name])
	}
	q.parameters = append(q.parameters, url.QueryEscape(name)+"="+url.QueryEscape(value))
}
