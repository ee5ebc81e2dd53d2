package web

import (
	"io"
	"net/http"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/load"
)

// sampled is the interface of a parquet file node in write mode.
type sampled interface {
	LastWrite(changed *value.Object) (*store.Write, error)
}

// sample is what a node's last message would give. It is empty if there has been none.
type sample struct {
	Received int64         `json:"received,omitempty"`
	Rows     *load.Preview `json:"rows,omitempty"`
	Problem  string        `json:"problem,omitempty"`
}

// sample previews a node's last message. The body has the properties that differ from the deployed ones.
func (s *Server) sample(r *http.Request) (result sample, err error) {
	body, err := httpio.ReadBody(r)
	if err != nil {
		return result, err
	}
	parsed, _ := value.Parse(body)
	changed, isObject := parsed.(*value.Object)
	if !isObject {
		return result, httpio.Errorf(http.StatusBadRequest, "the body must be a JSON object of properties")
	}
	write, problem := s.lastWrite(r.URL.Query().Get("node"), changed)
	if write == nil {
		return result, nil
	}
	result.Received = write.Received.UnixMilli()
	if problem == nil {
		if closer, ok := write.Source.(io.Closer); ok {
			defer closer.Close()
		}
		result.Rows, problem = load.PreviewOf(s.Store, write.Source, write.Name, write.Options)
	}
	if problem != nil {
		result.Rows, result.Problem = nil, problem.Error()
	}
	return result, nil
}

func (s *Server) lastWrite(id string, changed *value.Object) (*store.Write, error) {
	if node := s.Runtime.Node(id); node != nil {
		if writer, ok := node.Impl().(sampled); ok {
			return writer.LastWrite(changed)
		}
	}
	return nil, nil
}
