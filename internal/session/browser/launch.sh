# Starts Chromium with the DevTools protocol on standard input and output. Exits with 127 if there is none.
browser=
for candidate in chromium chromium-headless-shell google-chrome google-chrome-stable chromium-browser \
    "${PLAYWRIGHT_BROWSERS_PATH:-$HOME/.cache/ms-playwright}"/chromium*/*/*chrome \
    "${PLAYWRIGHT_BROWSERS_PATH:-$HOME/.cache/ms-playwright}"/chromium*/*/*headless?shell; do
  # Ubuntu's chromium-browser is only a note about snaps, and fails here.
  if "$candidate" --version </dev/null >/dev/null 2>&1; then
    browser=$candidate
    break
  fi
done
[ -n "$browser" ] || exit 127

# Nothing that the browser writes, a download included, lands in the work tree.
HOME=$(mktemp -d) && cd "$HOME" || exit 1
export HOME

# Chromium's own sandbox cannot nest inside ours. It gets no proxy and no host but localhost, so the requests that it
# makes by itself never reach the firewall, whichever hosts a new version asks for.
exec "$browser" --headless --no-sandbox --remote-debugging-pipe --user-data-dir="$HOME/profile" \
  --host-resolver-rules="MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1" \
  --no-proxy-server --disable-background-networking --disable-component-update --disable-sync --disable-extensions \
  --no-first-run --disable-gpu --disable-dev-shm-usage --disable-breakpad --password-store=basic \
  --disable-site-isolation-trials --disable-popup-blocking --ignore-certificate-errors --hide-scrollbars \
  --log-level=3 about:blank 3<&0 4>&1 </dev/null >&2
