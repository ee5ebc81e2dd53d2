package http

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
)

func init() {
	flow.Register(flow.Spec{Type: "http in", Category: "network", Outputs: 1, Help: `Sends a message for each HTTP request to a path.

` + "`msg.payload`" + ` is the body, parsed by its content type, or the query of a GET. ` + "`msg.req`" + ` has method, query, params, headers, cookies and ip.

An **http response** node answers. If the flow fails, the request gets the error; if it ends without a response, 204. With the header ` +
		"`Prefer: respond-async`" + `, the answer is 202 as soon as the request is safe in the inbox.`}, newHTTPIn)
}

// roomWait is how long a request waits for room in the flows or the inbox before it gets 503.
const roomWait = 10 * time.Second

type httpInConfig struct {
	Method string `flow:"method" label:"Method" default:"get" choices:"get,post,put,patch,delete"`
	URL    string `flow:"url,required" label:"Path" help:"Such as /readings, /tank/:id or /data/*."`
	Rows   bool   `flow:"rows" label:"Data endpoint" help:"Take the body as rows in any format, whatever its content type, and what * matches as msg.filename."`
	Upload bool   `flow:"upload" label:"Accept file uploads" help:"Parse multipart bodies: fields go to msg.payload, files to msg.req.files."`
	Raw    bool   `flow:"skipBodyParsing" label:"Do not parse the body" help:"Pass the body on as a buffer."`
}

type httpIn struct {
	httpInConfig
	node     *flow.Node
	pattern  *httpio.Pattern
	maxDepth int
	wiring
}

func newHTTPIn(n *flow.Node, c *httpInConfig) (*httpIn, error) {
	pattern, err := httpio.ParsePattern(c.URL)
	if err != nil {
		return nil, err
	}
	limits, _ := flow.Service[schema.Limits](n)
	h := &httpIn{httpInConfig: *c, node: n, pattern: pattern, maxDepth: cmp.Or(limits.Depth, option.DefaultMaxDepth)}
	h.Method = strings.ToUpper(c.Method)
	n.Route(h.Method, c.URL, h)
	return h, nil
}

// Check reports a route that would never be reached.
func (h *httpIn) Check() {
	h.wiring = wiringOf(h.node) // the wires are known now, and no request has come
	path := "/" + strings.Trim(h.URL, "/")
	if httpio.Reserved(h.Method, path) {
		h.node.Warn("parqflow answers %s %s itself, so this node gets no requests; choose another path", h.Method, path)
	}
	for _, peer := range h.node.Peers(h.node.Type()) {
		other, ok := peer.Impl().(*httpIn)
		if other == h {
			return
		}
		if ok && other.Method == h.Method {
			if _, hides := other.pattern.Match(path); hides {
				h.node.Warn("%s comes first and takes the requests for %s %s", peer, h.Method, path)
			}
		}
	}
}

func (h *httpIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.serve(w, r); err != nil {
		// The store's errors name the file, which tells a sender more than a node's name does.
		if at, ok := errors.AsType[*flow.NodeError](err); ok && at.Type == "parquet file" {
			httpio.Fail(w, r, httpio.Errorf(httpio.Status(err), "%w", at.Err))
			return
		}
		httpio.Fail(w, r, err)
	}
}

func (h *httpIn) serve(w http.ResponseWriter, r *http.Request) error {
	async := h.Method != http.MethodGet && prefersAsync(r.Header)
	var memory *arena.Arena
	decodesAhead := !async && h.route.Keeps("payload", "topic", "req")
	if decodesAhead {
		memory = new(arena.Arena)
		httpio.Borrow(r, memory)
	}
	request, err := h.read(r)
	if err != nil {
		return err
	}
	received, properties := time.Now(), value.NewObject()
	if err := request.fill(properties); err != nil {
		return err
	}
	// Decoding here and not on the way through the flow lets parallel requests use every core.
	if async {
		if err := h.vet(request, properties, received); err != nil {
			return err
		}
		delivery := flow.Delivery{Head: request.head(), Data: request.body, Received: received}
		if body, ok := request.parsed.(*rowdata.Body); ok {
			delivery.Decoded, delivery.DecodedSize = body.Detach()
		}
		return h.accept(w, r, delivery)
	}
	if decodesAhead {
		defer h.writers[0].DecodeAhead(properties, received)()
	}
	return h.emit(w, r, flow.Arrival{Properties: properties, Received: received, Pack: request.pack}, memory)
}

// vet returns the fault of a request that no file would take, while its sender can still be told.
func (h *httpIn) vet(request *inboundRequest, properties *value.Object, received time.Time) (err error) {
	if text, ok := request.parsed.(value.Raw); ok && h.route.Keeps("payload") {
		request.parsed = jsonBody(text) // it keeps the rows that the check decodes
		properties.Set("payload", request.parsed)
	}
	for _, writer := range h.writers {
		err = writer.Vet(rowdata.Request{Properties: properties, Received: received, Route: h.route, HasRows: h.Rows})
		if err == nil {
			break
		}
	}
	return err
}

func (h *httpIn) read(r *http.Request) (request *inboundRequest, err error) {
	request = &inboundRequest{
		source: h, method: r.Method, path: r.URL.EscapedPath(), query: r.URL.RawQuery,
		host: r.Host, remote: r.RemoteAddr, headers: flatten(r.Header),
	}
	switch {
	case h.Method == http.MethodGet:
	case h.Rows:
		request.body, err = httpio.ReadFile(r)
	default:
		request.body, err = httpio.ReadBody(r)
	}
	return request, err
}

func prefersAsync(header http.Header) bool {
	return slices.ContainsFunc(header["Prefer"], func(line string) bool { return strings.Contains(strings.ToLower(line), "respond-async") })
}

func (h *httpIn) accept(w http.ResponseWriter, r *http.Request, delivery flow.Delivery) error {
	const hugeBody = 16 << 20
	wait := roomWait
	if len(delivery.Data) > hugeBody {
		wait = time.Second // a full inbox may need its memory to make room
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), wait)
	defer cancel()
	synced := make(chan error, 1)
	err := h.node.Accept(ctx, delivery, func(err error) { synced <- err })
	if err == nil {
		err = <-synced
	}
	if err != nil {
		return flow.Temporary(err)
	}
	w.Header()["Preference-Applied"] = []string{"respond-async"}
	httpio.Write(w, http.StatusAccepted, httpio.JSONType, []byte(`{"accepted":true}`))
	return nil
}

// Unpack sends a request from the inbox. Nobody waits for its answer.
func (h *httpIn) Unpack(m *flow.Msg, data []byte) error {
	decoded := m.Decoded()
	request, err := unpackRequest(h, data)
	if err != nil {
		return err
	}
	request.holdsRows = decoded != nil
	if err := request.fill(m.Object); err != nil {
		m.Set("payload", request.body)
		return err
	}
	if body, ok := request.parsed.(*rowdata.Body); ok {
		body.Attach(decoded)
	}
	h.node.Send(m)
	return nil
}

// emit does not watch the request's context: a sensor that hangs up after sending still wants its rows stored.
// It gives back the memory of the body only if no node can have kept it.
func (h *httpIn) emit(w http.ResponseWriter, r *http.Request, arrival flow.Arrival, memory *arena.Arena) error {
	limit := httpio.LimitsOf(r).Answer
	ctx, cancel := context.WithTimeout(context.Background(), min(roomWait, limit))
	defer cancel()
	replies := make(replyChannel, 1)
	arrival.Reply = replies
	ticket, err := h.node.Emit(ctx, arrival)
	if err != nil {
		return err
	}
	defer func() {
		if ticket.Unreferenced() {
			memory.Free()
		}
	}()
	ctx, cancel = context.WithTimeout(context.Background(), limit)
	defer cancel()
	response, err := awaitResponse(ctx, ticket, replies)
	if err != nil && ctx.Err() != nil {
		return httpio.Errorf(http.StatusGatewayTimeout, "the flow gave no answer within %s; it may still store the request", limit)
	}
	if err != nil {
		return err
	}
	return response.write(w, r)
}

// awaitResponse returns a response that is true: one that reports success waits until nothing can lose the message.
func awaitResponse(ctx context.Context, ticket *flow.Ticket, replies replyChannel) (*outboundResponse, error) {
	var response *outboundResponse
	select {
	case response = <-replies:
	case <-ticket.Done():
		if len(replies) == 0 {
			return &outboundResponse{status: http.StatusNoContent}, ticket.Err()
		}
		response = <-replies
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if response.status >= http.StatusBadRequest {
		return response, nil
	}
	return response, ticket.Secure(ctx)
}
