//! Host ports, as tokens.

use longshore_engine::{Sharing, Token};

use longshore_documents::report::Parsed;
use longshore_documents::tree::Node;

/// A port on every address is the pod's alone. One on a single address shares that token with the
/// other addresses, and has one more of its own.
pub(super) fn host_ports(spec: &Node) -> Parsed<Vec<Token>> {
    let is_sidecar = |init: &&Node| matches!(init.text_at("restartPolicy"), Ok("Always"));
    let sidecars = spec.maps("initContainers")?.iter().filter(is_sidecar);
    let host_network = spec.flag("hostNetwork", false)?;
    let mut tokens = Vec::new();
    for container in spec.maps("containers")?.iter().chain(sidecars) {
        for port in container.maps("ports")? {
            let read = |key| port.optional(key, |number| number.count(u16::MAX.into()));
            let number = match read("hostPort")? {
                // The API server fills it in, but a manifest has not been through it.
                None | Some(0) if host_network => read("containerPort")?,
                given => given,
            };
            let Some(number @ 1..) = number else { continue };
            let protocol = port.name_at("protocol")?.unwrap_or_else(|| "TCP".into());
            let name = format!("host port {protocol}/{number}");
            let token = |name: &str, sharing| Token { name: name.into(), sharing };
            match port.text_at("hostIP")? {
                "" | "0.0.0.0" => tokens.push(token(&name, Sharing::AloneOnNode)),
                address => tokens.extend([
                    token(&name, Sharing::Shared),
                    token(&format!("{name} on {address}"), Sharing::AloneOnNode),
                ]),
            }
        }
    }
    Ok(tokens)
}

/// Keeps the strictest token of each name, since a pod never clashes with itself.
pub(super) fn merge(tokens: &mut Vec<Token>) {
    let key = |token: &Token| (token.name.clone(), token.sharing == Sharing::Shared);
    tokens.sort_by_key(key);
    tokens.dedup_by(|later, earlier| later.name == earlier.name);
}
