package table

// RowCodec turns a row into a string and back, within one process. It is far quicker than JSON, and keeps any bytes.
type RowCodec[T any] struct{ fields []field }

// NewRowCodec takes the types that a Sorter does.
func NewRowCodec[T any]() RowCodec[T] { return RowCodec[T]{fieldsOf[T]()} }

// Encode gives a row's bytes.
func (c RowCodec[T]) Encode(row T) string {
	encoder := rowEncoder[T]{fields: c.fields, block: make([]byte, 0, 256)}
	encoder.add(&row)
	return string(encoder.block)
}

// Decode takes only what Encode has given.
func (c RowCodec[T]) Decode(encoded string) T {
	decoder := rowDecoder[T]{fields: c.fields, block: []byte(encoded)}
	return *decoder.next()
}
