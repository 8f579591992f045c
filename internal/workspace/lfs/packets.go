package lfs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// Git talks to a filter in packets. Each starts with its length, as four hex digits that count themselves. The packet
// "0000" ends a message.
const (
	lengthDigits  = 4
	maxPacketData = 65516
	endOfMessage  = "0000"
)

// message reads the data of one message.
type message struct {
	from *bufio.Reader
	// left is how much of the current packet is unread.
	left  int
	ended bool
}

func (m *message) Read(p []byte) (int, error) {
	for m.left == 0 {
		if m.ended {
			return 0, io.EOF
		}
		if err := m.nextPacket(); err != nil {
			return 0, err
		}
	}
	n, err := m.from.Read(p[:min(len(p), m.left)])
	m.left -= n
	if errors.Is(err, io.EOF) {
		return n, errHungUp
	}
	return n, err
}

var errHungUp = errors.New("git closed the connection")

func (m *message) nextPacket() error {
	digits := make([]byte, lengthDigits)
	if _, err := io.ReadFull(m.from, digits); err != nil {
		return errHungUp
	}
	length, err := strconv.ParseUint(string(digits), 16, 16)
	m.ended = length < lengthDigits
	m.left = max(int(length)-lengthDigits, 0)
	return err
}

// packetWriter writes data as packets.
type packetWriter struct{ to *bufio.Writer }

func (w packetWriter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		piece := rest[:min(len(rest), maxPacketData)]
		rest = rest[len(piece):]
		if _, err := fmt.Fprintf(w.to, "%04x%s", len(piece)+lengthDigits, piece); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// send writes each line as a packet, and ends the message.
func (w packetWriter) send(lines ...string) error {
	for _, line := range lines {
		fmt.Fprintln(w, line) // Flush reports any error.
	}
	fmt.Fprint(w.to, endOfMessage)
	return w.to.Flush()
}
