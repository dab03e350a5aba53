# Sourced by .ci/run: puts the programs and sites that tests use on a Debian machine, and on the PATH.

as_root=()
((EUID == 0)) || as_root=(sudo)

packages=(postgresql-doc-15 python3.11-doc sqlite3-doc cmark-gfm catdoc openjdk-17-doc openjdk-17-jdk-headless nginx-light chromium chromium-headless-shell python3-grpcio python3-protobuf git gcc util-linux)
if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed) != "${#packages[@]}" ]]; then
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
fi
PATH=$PATH:/usr/sbin

# Not under a home folder: OpenSearch refuses to run as root, and another user must be able to read it.
tools=${CRAWLPLAN_CI_TOOLS:-/var/tmp/crawlplan-ci}
mkdir -p "$tools/bin"
PATH=$tools/bin:$PATH

# Debian's etcd is unpacked and not installed, which would start it as a service.
if [[ ! -e $tools/bin/etcd ]]; then
	"${as_root[@]}" apt-get update -qq
	mkdir -p "$tools/etcd"
	(cd "$tools/etcd" && rm -f ./*.deb && apt-get download -qq etcd-server && dpkg -x ./*.deb .)
	ln -sf "$tools/etcd/usr/bin/etcd" "$tools/bin/"
fi

# conda PACKAGE [PROGRAM] installs a package from conda-forge in a folder of its own, and links its program.
conda() {
	if [[ ! -e $tools/$1/installed ]]; then
		command -v micromamba >/dev/null || { echo "install micromamba, which fetches $1 from conda-forge" >&2 && exit 1; }
		rm -rf "${tools:?}/$1"
		micromamba create -q -y -p "$tools/$1" -c conda-forge "$1" >/dev/null
		touch "$tools/$1/installed"
	fi
	[[ -z ${2:-} ]] || ln -sf "$tools/$1/bin/$2" "$tools/bin/"
}
conda golangci-lint=2.12.2 golangci-lint
conda ruff ruff
conda mypy mypy
conda duckdb-cli duckdb
conda temporalio-cli temporal
conda seaweedfs weed

# npm_packages NAME PACKAGE... installs packages from npm in a folder that testenv.NodeModules finds by that name.
npm_packages() {
	local folder=$tools/npm/$1
	if [[ $(cat "$folder/installed" 2>/dev/null) != "${*:2}" ]]; then
		command -v npm >/dev/null || { echo "install Node.js and npm, which fetches ${*:2}" >&2 && exit 1; }
		rm -rf "$folder"
		mkdir -p "$folder"
		npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel=error "${@:2}" >/dev/null &&
			echo "${*:2}" >"$folder/installed"
	fi
}
# npm_bundle NAME VERSION does the same for one package whose bundled scripts need none of its dependencies.
npm_bundle() {
	local folder=$tools/npm/$1
	if [[ $(cat "$folder/installed" 2>/dev/null) != "$1@$2" ]]; then
		rm -rf "$folder"
		mkdir -p "$folder/node_modules/$1"
		(cd "$folder" && tar -xzf "$(npm pack --loglevel=error "$1@$2")" -C "node_modules/$1" --strip-components=1) &&
			echo "$1@$2" >"$folder/installed"
	fi
}
npm_packages mcp @modelcontextprotocol/sdk@1.32.3
npm_packages warcio warcio@2.4.11
npm_bundle replaywebpage 2.5.3
npm_packages frameworks docsify@5.1.0 esbuild@0.28.2 react@19.3.1 react-dom@19.3.1 react-router-dom@7.18.8 vue@3.5.48 vue-router@5.7.7

if [[ ${CRAWLPLAN_TEST_FULL:-} ]]; then
	npm_packages crawlee @crawlee/playwright@3.18.1 playwright@1.66.1
	conda opensearch
	conda pyspark
	conda lychee=0.23.0 lychee
	export CRAWLPLAN_TEST_OPENSEARCH=$tools/opensearch CRAWLPLAN_TEST_SPARK=$tools/pyspark
fi
