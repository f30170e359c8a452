//! What to say about a word that is not among the known ones.

/// Names the known word that was probably meant, or else all of them.
pub fn suggestion(word: &str, known: &[&str]) -> String {
    let word: String = word.chars().take(100).flat_map(char::to_lowercase).collect();
    let distance = |other: &str| strsim::osa_distance(&word, &other.to_lowercase());
    let nearest = known.iter().map(|other| (distance(other), other)).min_by_key(|pair| pair.0);
    match nearest {
        Some((distance, other)) if distance <= (other.len() / 3).max(1) => {
            format!("did you mean `{other}`?")
        }
        _ => format!("use one of: {}", known.join(", ")),
    }
}
